/** Takes orders until the JIT has compiled that code. The last order waits 2 s. */
public class Shop {
    static long total;

    static void takeOrder(int order) throws InterruptedException {
        total += order;
        if (order % 100_000 == 0)
            Thread.sleep(order == 0 ? 2000 : 1);
    }

    static void serve(int order) throws InterruptedException {
        takeOrder(order);
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int order = 5_000_000; order >= 0; order--)
            serve(order);
    }
}
