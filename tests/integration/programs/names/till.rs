// Spins in a trait's method, below a generic function and a closure.
mod shop {
    pub trait Ring {
        fn ring(&self) -> u64;
    }

    pub struct Till;

    impl Ring for Till {
        #[inline(never)]
        fn ring(&self) -> u64 {
            (0..200_000_000).fold(0, |sum, price| sum ^ std::hint::black_box(price))
        }
    }

    #[inline(never)]
    pub fn serve<T: Ring>(till: &T) -> u64 {
        till.ring() + 1
    }
}

fn main() {
    std::hint::black_box(shop::serve(&shop::Till));
}
