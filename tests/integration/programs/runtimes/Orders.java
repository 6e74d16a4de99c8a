import java.lang.management.ManagementFactory;

/** Spends its time in compiled Java. */
public class Orders {
    static double price(int order) {
        double total = 0;
        for (int step = 0; step < 200000; step++)
            total += Math.sqrt(step + order);
        return total;
    }

    public static void main(String[] arguments) {
        var threads = ManagementFactory.getThreadMXBean();
        double total = 0;
        for (int order = 0; threads.getCurrentThreadCpuTime() < 1.5e9; order++)
            total += price(order);
        System.out.println(total);
    }
}
