//! The launches that a kernel can need.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    Single,
    Flat,
    Rows,
    Columns,
    Groups,
    Blocks,
    /// Gives the results of a scan, or of a reduction into segments.
    Lines,
    Selection,
    Clear,
    StoreBins,
    StoreExact,
    /// Only where blocks can meet.
    ListChunks,
    /// This and the rest are only where they cannot. It makes one level of the roots that `Lines` and `Rescan` read.
    Raise,
    /// Takes the items of `Flat` once more, to scan them.
    Rescan,
    /// Comes between two runs of `Selection`.
    SumCounts,
}

impl Pass {
    /// Its function in the headers.
    pub fn function(self) -> &'static str {
        match self {
            Self::Single => "run_single",
            Self::Flat => "traverse_flat",
            Self::Rows => "traverse_rows",
            Self::Columns => "traverse_columns",
            Self::Groups => "traverse_groups",
            Self::Blocks => "traverse_blocks",
            Self::Lines => "traverse_lines",
            Self::Selection => "traverse_selection",
            Self::Clear => "clear_scratch",
            Self::StoreBins => "store_bins",
            Self::StoreExact => "store_exact_sums",
            Self::ListChunks => "list_chunks",
            Self::Raise => "raise_roots",
            Self::Rescan => "rescan",
            Self::SumCounts => "sum_counts",
        }
    }
}

/// An entry point: a pass of the kernel itself, or of one of its reductions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub reduction: Option<usize>,
    pub pass: Pass,
}

impl Entry {
    pub fn name(self) -> String {
        let owner = self.reduction.map_or("kernel".to_owned(), |k| format!("reduction{k}"));
        format!("{owner}_{}", self.pass.function())
    }
}
