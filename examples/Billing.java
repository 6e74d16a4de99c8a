import java.util.List;
import java.util.stream.IntStream;

/** Prices orders and prints invoices. Its list of members is too slow to search. */
public class Billing {
    static final List<String> MEMBERS =
        IntStream.range(0, 2000).mapToObj(number -> "customer" + 3 * number).toList();

    static long price(String customer, int cents) {
        double total = cents;
        if (MEMBERS.contains(customer))
            total *= 0.9;
        return Math.round(total * 1.2);
    }

    static String invoice(int order) {
        String customer = "customer" + order % 6000;
        return String.format("%s owes %,d cents", customer, price(customer, order % 9000));
    }

    public static void main(String[] arguments) {
        long letters = 0;
        for (int order = 0; order < 400_000; order++)
            letters += invoice(order).length();
        System.out.println(letters + " letters of invoices");
    }
}
