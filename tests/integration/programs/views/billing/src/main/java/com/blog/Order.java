// It has the name of the shop's class, in another package.
package com.blog;

public class Order {
    public static long post(long seed) {
        for (int i = 1; i < 9999; i++)
            seed = seed * 9 + seed % i; // posted
        return seed;
    }
}
