//! Has the compiler confirm that it lays out every parameter of a launch as the host does.

use windrow_kernel::ir::Type;
use windrow_kernel::lang::launch::MAX_PRINTS;

use super::description::Description;
use windrow_device_gpu::codegen::{offset_assertions, struct_assertions};
use windrow_device_gpu::plan::arguments::accessor_tail_offset;
use windrow_device_gpu::plan::layout::{is_empty, target_layout};
use windrow_device_gpu::plan::record::{
    AccessorTail, Boxed, Divisor, Grid, Guard, Launch, Log, Meeting, Mirrored, Report, Target,
};

impl Description<'_> {
    pub fn assertions(&mut self) {
        self.line("\n// The host's layout of the parameters.");
        self.assert_struct::<Guard>("Guard");
        self.assert_struct::<Divisor>("Divisor");
        self.assert_struct::<Boxed>("Boxed");
        self.assert_struct::<Report>("Report");
        self.assert_struct::<Log>("Log");
        self.line(format!("static_assert(MAX_PRINTS == {MAX_PRINTS});"));
        self.assert_struct::<Meeting<u64>>("Meeting");
        let (&(_, grid_offset), own_fields) = Launch::FIELDS.split_first().expect("the grid comes first");
        self.assert_offsets("Launch", grid_offset, Grid::FIELDS);
        self.assert_offsets("Launch", 0, own_fields);
        self.assert_size("Launch", size_of::<Launch>());

        let (program, layout) = (self.program, self.layout);
        let mut offsets = layout.offsets.iter().copied();
        for (parameter, name) in program.parameters.iter().zip(self.parameter_names.clone()) {
            let offset = offsets.next().expect("every capture is laid out");
            if !is_empty(&parameter.ty) {
                self.assert_offsets("Arguments", 0, &[(&name, offset)]);
            }
            if let Type::View(_, rank) = parameter.ty {
                let accessor = format!("decltype(Arguments::{name})");
                self.assert_offsets(&accessor, 0, &[("data", 0), ("extent", 8)]);
                self.assert_offsets(&accessor, accessor_tail_offset(rank), AccessorTail::FIELDS);
            }
        }
        for (k, (reduction, offset)) in program.reductions.iter().zip(offsets).enumerate() {
            let (identity, size, _) = target_layout(reduction);
            let target = format!("Target<Operator{k}>");
            self.assert_offsets("Arguments", 0, &[(&format!("reduction{k}"), offset)]);
            self.assert_offsets(&target, 0, Target::<u64>::FIELDS);
            self.assert_offsets(&target, 0, &[("identity", identity)]);
            self.assert_size(&target, size);
        }
        self.assert_size("Arguments", layout.arguments_size);
    }

    fn assert_struct<T: Mirrored>(&mut self, name: &str) {
        self.line(struct_assertions::<T>(name));
    }

    fn assert_offsets(&mut self, name: &str, start: usize, fields: &[(&str, usize)]) {
        self.line(offset_assertions(name, start, fields));
    }

    fn assert_size(&mut self, name: &str, size: usize) {
        self.line(format!("HAS_SIZE({name}, {size})"));
    }
}
