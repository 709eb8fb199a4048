//! Lets the scan of one long line end its tiles while they are still in a cache, with no thread waiting for another.
//!
//! A tile can be ended once the roots of all before it are joined. Threads take items in ascending order, so that is soon
//! after its leaves were stored. Whatever is not ended by then is left to the passes.

use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, PartialEq)]
enum Tile {
    Begun,
    HasRoots,
    Ended,
}

struct State {
    tiles: Vec<Tile>,
    /// The roots of the tiles before this one are joined, and change no more.
    joined: usize,
}

pub struct Frontier(Mutex<State>);

impl Frontier {
    pub fn new(tiles: usize) -> Self {
        Self(Mutex::new(State { tiles: vec![Tile::Begun; tiles], joined: 0 }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        // After a panic the command has failed, and no result of it is read.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says that a tile has its roots, and calls `join` on each tile that now follows only joined ones. Gives their number.
    pub fn advance(&self, tile: usize, mut join: impl FnMut(usize)) -> usize {
        let mut state = self.state();
        state.tiles[tile] = Tile::HasRoots;
        while state.tiles.get(state.joined) == Some(&Tile::HasRoots) {
            join(state.joined);
            state.joined += 1;
        }
        state.joined
    }

    pub fn joined(&self) -> usize {
        self.state().joined
    }

    /// Whether the caller is the first to ask, and so the one to end the tile.
    pub fn claim(&self, tile: usize) -> bool {
        std::mem::replace(&mut self.state().tiles[tile], Tile::Ended) != Tile::Ended
    }
}
