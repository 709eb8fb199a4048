//! What a sort or a matrix product comes to on the device.

use smallvec::SmallVec;
use windrow_algorithms::routine::Routine;

use super::arguments::Blob;
use super::product::{self, ProductCode};
use super::record::Grid;
use super::sort::{self, SortCode};
use super::stage::Region;

/// The name of a routine's module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RoutineCode {
    Sort(SortCode),
    Product(ProductCode),
}

/// One launch, of `THREADS` threads to a block.
pub struct RoutineLaunch {
    /// A position in [`RoutineCode::entries`].
    pub entry: usize,
    pub blocks: usize,
    pub grid: Grid,
    pub argument: Blob,
}

impl RoutineCode {
    pub fn of(routine: &Routine) -> Self {
        match routine {
            Routine::Sort(sort) => Self::Sort(SortCode::of(sort)),
            Routine::Product(product) => Self::Product(ProductCode::of(product)),
        }
    }

    /// All that could run it, with any lengths.
    pub fn possible_for(routine: &Routine) -> Vec<Self> {
        match routine {
            Routine::Sort(_) => vec![Self::of(routine)],
            Routine::Product(product) => ProductCode::possible_for(product).map(Self::Product).collect(),
        }
    }

    /// The templates that become its entry points.
    pub fn entries(self) -> &'static [&'static str] {
        match self {
            Self::Sort(_) => SortCode::ENTRIES,
            Self::Product(_) => ProductCode::ENTRIES,
        }
    }
}

/// The memory that it needs.
pub fn regions(routine: &Routine) -> SmallVec<[Region; 4]> {
    match routine {
        Routine::Sort(sort) => sort::regions(sort),
        Routine::Product(_) => SmallVec::new(),
    }
}

/// Its launches, given the addresses of the command's accesses and of its regions.
pub fn launches(routine: &Routine, accesses: &[u64], regions: &[u64]) -> Vec<RoutineLaunch> {
    match routine {
        Routine::Sort(sort) if sort.len == 0 => Vec::new(),
        Routine::Sort(sort) => {
            let grid = Grid::over(sort.len);
            let launch = |(entry, blocks, round)| RoutineLaunch { entry, blocks, grid, argument: Blob::of(round) };
            sort::launches(sort, accesses, regions).into_iter().map(launch).collect()
        }
        Routine::Product(product) => {
            let grid = product::grid(product);
            let argument = Blob::of(product::factors(product, accesses));
            vec![RoutineLaunch { entry: 0, blocks: grid.units.min(i32::MAX as usize), grid, argument }]
        }
    }
}
