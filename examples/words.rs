// Counts and ranks words. Nearly all of its time is in the standard library and libc.
use std::collections::HashMap;

struct Words(u64);

impl Iterator for Words {
    type Item = String;

    #[inline(never)]
    fn next(&mut self) -> Option<String> {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        Some(format!("word{}", self.0 >> 48))
    }
}

#[inline(never)]
fn count(words: &[String]) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for word in words {
        *counts.entry(word.to_uppercase()).or_insert(0) += 1;
    }
    counts
}

#[inline(never)]
fn rank(counts: HashMap<String, usize>) -> Vec<(usize, String)> {
    let mut ranked: Vec<_> = counts.into_iter().map(|(word, n)| (n, word)).collect();
    ranked.sort();
    ranked
}

fn main() {
    for seed in 0..8 {
        let words: Vec<String> = Words(seed).take(200_000).collect();
        println!("{:?}", rank(count(&words)).last());
    }
}
