package shop;

import java.util.function.DoubleConsumer;

/**
 * Lines SECONDS: holds the stack of each scene for that long. With -Xbatch and a compiler, the
 * scene's methods have been compiled by then.
 */
public final class Lines {
    static final int WARM_CALLS = 30_000;
    static final int DEPTH = 3000;
    static int sink;

    static class Till {
        void pay(double seconds) {
            sink++;
            Native.hold(seconds);
        }
    }

    /** Loading this class invalidates all code that has inlined Till.pay. */
    static class OtherTill extends Till {
        @Override
        void pay(double seconds) {
        }
    }

    static final class Größe {
        static void 計算(double seconds) {
            𝒻(seconds);
        }

        static void 𝒻(double seconds) {
            Native.hold(seconds);
        }
    }

    static Till till = new Till();

    static void price(double seconds) {
        sink++;
        price(seconds, "in all");
        sink++;
    }

    static void price(double seconds, String label) {
        price(seconds, new int[2][], 7L);
    }

    static void price(double seconds, int[][] amounts, long count) {
        sink += amounts.length;
        Native.hold(seconds);
    }

    static void lambdas(double seconds) {
        DoubleConsumer inner = Native::hold;
        DoubleConsumer outer = time -> {
            sink++;
            inner.accept(time);
        };
        outer.accept(seconds);
    }

    static void callsBack(double seconds) {
        Native.callBack(number -> {
            Native.hold(seconds);
            return number;
        }, 1);
    }

    /** Its lines are far apart and out of order, which takes long entries in their table. */
    static void jumps(double seconds) {
        for (int i = 0; i < 1; Native.hold(seconds)) {
            i++;
            // The line of the call
            // is more than seven lines
            // before that of the statement
            // that precedes it
            // in the bytecode,
            // so the step between them
            // is negative.
            sink += i;
        }
    }

    static void recurse(int depth, double seconds) {
        if (depth == 0) {
            Native.hold(seconds);
        } else if (depth % 3 == 0) {
            recurse(depth - 1, seconds);
        } else {
            recurse(depth - 1, seconds);
        }
    }

    static void deoptimized(double seconds) {
        till.pay(seconds);
        sink++;
    }

    static void step(double seconds) {
        Native.hold(seconds);
    }

    /** It is called once, so it can only be compiled while its loop runs. */
    static void loops(double[] times) {
        for (double seconds : times) {
            step(seconds);
        }
    }

    static void play(DoubleConsumer scene, double seconds) {
        for (int i = 0; i < WARM_CALLS; i++) {
            scene.accept(0);
        }
        scene.accept(seconds);
    }

    public static void main(String[] arguments) {
        double seconds = Double.parseDouble(arguments[0]);
        play(Lines::price, seconds);
        play(Lines::lambdas, seconds);
        play(Lines::callsBack, seconds);
        play(Lines::jumps, seconds);
        play(Größe::計算, seconds);
        play(time -> recurse(time == 0 ? 4 : DEPTH, time), seconds);
        double[] times = new double[200_000];
        times[times.length - 1] = seconds;
        loops(times);
        Native.duringHold = () -> till = otherTill();
        play(Lines::deoptimized, seconds);
    }

    /** By name, or else checking this class would load that one. */
    static Till otherTill() {
        try {
            return (Till) Class.forName("shop.Lines$OtherTill")
                .getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError(exception);
        }
    }
}
