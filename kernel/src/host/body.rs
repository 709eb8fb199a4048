//! The host's form of a kernel, without the types of its captures.

use super::argument::Binding;
use super::reducers::Reducers;
use crate::lang::accessor::Captured;
use crate::lang::space::Space;
use crate::seal::Seal;

/// One of the ways in which the host has compiled a kernel. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostForm {
    /// It keeps every check, and so serves any launch.
    Checked,
    /// It omits the checks that the macro has foreseen, and so needs the program's host condition.
    Proven,
    /// The same, with neighbouring items in lanes.
    Lanes,
}

/// Which forms the macro has found to differ from the checked one.
#[derive(Clone, Copy, Debug)]
pub struct FastForms<const PROVEN: bool, const LANES: bool>;

/// Consecutive work-items in row-major order, or for a group kernel the one group numbered `first`.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The position in the range, counted from 0 whatever its offset.
    pub first: usize,
    /// The number of work-items, which is not zero.
    pub len: usize,
    /// The leaf that the first item makes. It is 0 for a group, and for a piece that folds.
    pub leaf: usize,
    /// Whether each sweep reuses the first leaves, and folds them at once, while the next loads are under way.
    pub folds: bool,
    /// The fastest form that may run it.
    pub form: HostForm,
}

/// A kernel's captures and closure, with the loop that runs its items.
pub trait Body<I, R: Reducers>: Send + Sync + 'static {
    /// Visits the captures in the order of the program's parameters.
    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>), _: Seal);

    /// Whether `run` takes this piece, of whole sweeps, as one that folds.
    ///
    /// # Safety
    /// The bindings must be live.
    unsafe fn can_fold(&self, _space: &Space, _bindings: &[Binding], _piece: Piece, _: Seal) -> bool {
        false
    }

    /// Runs a piece, whose items make consecutive leaves.
    ///
    /// # Safety
    /// The bindings must be those of the described accesses, checked against races. The piece must lie in the space
    /// and overlap no other, and the cursor must be this thread's own, with room for those leaves. The launch must
    /// meet what the piece's form needs.
    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor, _: Seal);
}
