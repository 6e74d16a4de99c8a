import java.lang.management.ManagementFactory;

/** One thread sleeps throughout. The other waits for each line of input, and then works. */
public class Sleepers {
    static double total;

    static void hibernate() {
        try {
            Thread.sleep(1_000_000);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    static boolean listen() throws java.io.IOException {
        return System.in.read() >= 0;
    }

    static void privateWork() {
        var threads = ManagementFactory.getThreadMXBean();
        for (long end = threads.getCurrentThreadCpuTime() + 300_000_000;
                threads.getCurrentThreadCpuTime() < end;)
            for (int step = 0; step < 100_000; step++)
                total += step;
    }

    public static void main(String[] arguments) throws java.io.IOException {
        Thread sleeper = new Thread(Sleepers::hibernate);
        sleeper.setDaemon(true);
        sleeper.start();
        System.out.println("ready");
        while (listen()) {
            privateWork();
            System.out.println("done");
        }
    }
}
