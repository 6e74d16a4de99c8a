package com.shop;

class Tax {
    static long add(long amount) {
        return round(amount * 7) + 1; // inlined
    }

    /* The test keeps this from being inlined, so that the JVM records which method calls it. */
    static long round(long amount) {
        for (int i = 1; i < 99; i++)
            amount = amount * 3 + amount % i;
        return amount;
    }
}
