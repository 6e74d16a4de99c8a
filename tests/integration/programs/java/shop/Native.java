package shop;

import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.function.IntUnaryOperator;

/** The functions of native.c. */
final class Native {
    static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    /** Runs under the next hold, after its stack has been printed. */
    static Runnable duringHold;

    static {
        System.loadLibrary("native");
    }

    static native double threadSeconds();

    /** Prints the stack, and burns CPU time in native_spin. Does nothing for 0 seconds. */
    static native void hold(double seconds);

    static native int callBack(IntUnaryOperator operator, int count);

    static native int mix(int number);

    /** Returns 0, or the number of an error. */
    static native int redefine(Class<?> old, byte[] bytes);

    /** Prints the callers in one line, from the root. */
    private static void beforeHold() {
        StackTraceElement[] frames = new Throwable().getStackTrace();
        StringBuilder line = new StringBuilder("stack");
        for (int i = frames.length - 1; i > 0; i--) {
            line.append(' ').append(frames[i].getClassName().split("/")[0]).append('.');
            line.append(frames[i].getMethodName()).append(':');
            line.append(Math.max(frames[i].getLineNumber(), 0));
        }
        OUT.println(line);
        Runnable action = duringHold;
        duringHold = null;
        if (action != null) {
            action.run();
        }
    }
}
