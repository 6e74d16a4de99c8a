package shop;

/** Virtual SECONDS: holds a virtual thread's stack before and after it has yielded. */
public final class Virtual {
    static int sink;

    static void fresh(double seconds) {
        Native.hold(seconds);
    }

    static void resumed(int depth, double seconds) {
        if (depth > 0) {
            resumed(depth - 1, seconds);
            return;
        }
        for (int i = 0; i < 3; i++) {
            Thread.yield();
            sink += Long.toString(System.nanoTime()).hashCode();
        }
        Native.hold(seconds);
    }

    static void work(double seconds) {
        fresh(seconds);
        resumed(200, seconds);
        for (double end = Native.threadSeconds() + 4 * seconds; Native.threadSeconds() < end;) {
            resumed(200, 0);
        }
        resumed(200, seconds);
    }

    /** By reflection, so that older JDKs can compile it. */
    public static void main(String[] arguments) throws Exception {
        double seconds = Double.parseDouble(arguments[0]);
        Runnable task = () -> work(seconds);
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task))
            .join();
    }
}
