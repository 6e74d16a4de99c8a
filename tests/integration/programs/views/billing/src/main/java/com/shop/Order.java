/* A shop for profctl's views: overloads, a nested class, a lambda, inlining and garbage. */
package com.shop;

import java.util.function.LongUnaryOperator;

public class Order {
    static volatile Object kept;
    static volatile long sum;

    static class Line {
        long weigh(long seed) {
            for (int i = 0; i < 99; i++)
                seed = seed * 31 + seed % 7;
            return seed;
        }
    }

    static long parse(int number) {
        long total = number;
        for (int i = 1; i < 9999; i++)
            total = total * 3 + total % i;
        return total;
    }

    static long parse(String text, long[] more) {
        long total = text.length();
        for (int i = 1; i < 9999; i++)
            total = total * 5 + total % i;
        return total;
    }

    static long price(long seed) {
        for (int i = 1; i < 99; i++)
            seed = Tax.add(seed); // hot
        return seed;
    }

    static void repeat(int rounds, LongUnaryOperator work) {
        for (int i = 0; i < rounds; i++)
            sum += work.applyAsLong(i);
    }

    public static void main(String[] arguments) {
        repeat(4000, seed -> parse((int) seed));
        repeat(4000, seed -> parse("" + seed, null));
        repeat(12000, Order::price);
        repeat(300000, new Line()::weigh);
        repeat(4000, com.blog.Order::post);
        for (int i = 0; i < 12; i++) {
            Object[] chain = null;
            for (int j = 0; j < 300000; j++)
                kept = chain = new Object[] {chain};
            System.gc();
        }
    }
}
