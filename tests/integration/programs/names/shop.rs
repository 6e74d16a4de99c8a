// Rust with a module and an inlined function.
mod cart {
    #[inline(always)]
    fn price(item: usize) -> usize {
        std::hint::black_box(item) * 3
    }

    #[inline(never)]
    pub fn total(count: usize) -> usize {
        let mut sum = 0;
        for item in 0..count {
            sum += price(item); /* call price */
        }
        sum
    }
}

fn main() {
    println!("{}", cart::total(std::env::args().count()));
}
