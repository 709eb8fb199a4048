//! Dealing a stage's tiles.

use std::iter::from_fn;
use std::sync::Arc;

use loom::thread;
use windrow_device_host::Deck;

use super::rig::model;

/// What two threads take between them, in order. One of them runs `meanwhile` first.
fn dealt(deck: Deck, meanwhile: fn(&Deck)) -> Vec<usize> {
    let deck = Arc::new(deck);
    let shared = deck.clone();
    let other = thread::spawn(move || Vec::from_iter(from_fn(shared.hand())));
    meanwhile(&deck);
    let mut tiles = Vec::from_iter(from_fn(deck.hand()));
    tiles.extend(other.join().unwrap());
    tiles.sort_unstable();
    tiles
}

#[test]
fn each_tile_is_dealt_once_whoever_comes_for_its_stretch() {
    fn check<const STRETCHES: usize>() {
        assert_eq!(dealt(Deck::new(2..6, STRETCHES), |_| ()), [2, 3, 4, 5]);
    }
    for body in [check::<1>, check::<2>, check::<3>, check::<5>] {
        model(3, body);
    }
}

#[test]
fn a_withdrawal_deals_no_tile_again() {
    model(3, || {
        let tiles = dealt(Deck::new(0..4, 2), Deck::withdraw);
        assert!(tiles.is_sorted_by(|a, b| a < b) && tiles.iter().all(|&tile| tile < 4), "{tiles:?}");
    });
}
