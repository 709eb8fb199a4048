//! Where an enum keeps its tag.
//!
//! rustc promises nothing of that without a `repr`, so it is found by trial: a candidate is the tag if copying just those
//! bytes from a sample of each variant turns a value into that variant. A candidate is either a whole tag, or bytes that no
//! tag overlaps, so the tag of every trial is valid. Nothing else of a trial is read.

use std::sync::Arc;

use super::layout::{Layout, Samples, layout_of};
use crate::ir::{Enum, Field, Scalar, Tag, Type, Variant};

/// What the derive says of an enum.
#[derive(Debug)]
pub struct Description<T> {
    /// Its name.
    pub name: &'static str,
    /// The name of each variant.
    pub variants: &'static [&'static str],
    /// The size of the tag, if it is known to come first: with an integer `repr`, or where no variant has fields.
    pub tag_size: Option<usize>,
    /// The position of a value's variant. It reads only the tag.
    pub variant_of: unsafe fn(*const T) -> usize,
    /// The fields of a value's variant.
    pub fields_of: fn(&T) -> Vec<Field>,
}

/// A field of an enum, from its address.
pub fn field_at<T, F: Layout>(name: &'static str, whole: &T, field: &F) -> Field {
    let offset = std::ptr::from_ref(field).addr() - std::ptr::from_ref(whole).addr();
    Field { name, offset, ty: layout_of::<F>() }
}

/// The type of the enum `T`.
///
/// # Safety
/// The description must be true of `T`.
pub unsafe fn enum_of<T: Layout>(description: &Description<T>) -> Type {
    let mut samples = Samples::default();
    let values = Vec::from_iter((0..description.variants.len()).map(|variant| samples.of::<T>(variant)));
    let variants = description.variants.iter().zip(&values).map(|(&name, &value)| {
        // SAFETY: samples are valid.
        Variant { name, tag: None, fields: (description.fields_of)(unsafe { &*value }) }
    });
    let mut found = Enum {
        name: description.name,
        size: size_of::<T>(),
        align: align_of::<T>(),
        tag: None,
        variants: variants.collect(),
    };
    if T::__WINDROW_REFERENCES == 0 && values.len() > 1 {
        let probe = Probe {
            samples: Vec::from_iter(values.iter().map(|value| value.cast_const().cast())),
            trial: samples.room::<T>().cast(),
            // SAFETY: the tag of every trial is valid.
            variant_of: &|trial| unsafe { (description.variant_of)(trial.cast()) },
        };
        // SAFETY: the samples and the trial have the enum's size, and the caller vouches for the tag's.
        unsafe { probe.find_tag(&mut found, description.tag_size) };
    }
    Type::Enum(Arc::new(found))
}

struct Probe<'a> {
    /// One of each variant.
    samples: Vec<*const u8>,
    trial: *mut u8,
    variant_of: &'a dyn Fn(*const u8) -> usize,
}

impl Probe<'_> {
    /// # Safety
    /// The samples and the trial must be as large as the enum, and a `tag_size` must be true.
    unsafe fn find_tag(&self, found: &mut Enum, tag_size: Option<usize>) {
        let mut candidates = Vec::new();
        if tag_size.is_none() {
            for (position, variant) in found.variants.iter().enumerate() {
                let mut add = |tag| candidates.push((tag, Some(position)));
                variant.fields.iter().for_each(|field| for_each_niche(&field.ty, field.offset, &mut add));
            }
        }
        // rustc may widen this tag. Its other bytes are then zero, which is how a device writes them.
        candidates.push((Tag { offset: 0, size: tag_size.unwrap_or(1) }, None));
        // SAFETY: the caller's promise, and each candidate lies within the enum.
        let is_tag = |&(tag, untagged): &(Tag, Option<usize>)| unsafe { self.is_tag(tag, untagged, found.size) };
        let (tag, untagged) = candidates.into_iter().find(is_tag).expect("rustc puts a tag first, or into a niche");
        for (position, variant) in found.variants.iter_mut().enumerate().filter(|(k, _)| Some(*k) != untagged) {
            let mut bytes = [0; 8];
            // SAFETY: these bytes are this sample's tag, and so are initialised.
            unsafe { self.samples[position].add(tag.offset).copy_to(bytes.as_mut_ptr(), tag.size) };
            variant.tag = Some(u64::from_le_bytes(bytes));
        }
        found.tag = Some(tag);
    }

    /// # Safety
    /// The samples and the trial must have this size, and the candidate must lie within it.
    unsafe fn is_tag(&self, candidate: Tag, untagged: Option<usize>, size: usize) -> bool {
        self.samples.iter().enumerate().all(|(variant, sample)| {
            // SAFETY: the caller's promise. These copies are untyped, so padding may pass through them.
            unsafe {
                self.trial.copy_from(self.samples[untagged.unwrap_or(0)], size);
                self.trial.add(candidate.offset).copy_from(sample.add(candidate.offset), candidate.size);
            }
            (self.variant_of)(self.trial) == variant
        })
    }
}

/// Visits the places that have values to spare, where an enclosing enum could keep its tag.
fn for_each_niche(ty: &Type, offset: usize, visit: &mut dyn FnMut(Tag)) {
    let mut in_fields = |fields: &[Field]| fields.iter().for_each(|f| for_each_niche(&f.ty, offset + f.offset, visit));
    match ty {
        Type::Record(record) => in_fields(&record.fields),
        Type::Enum(inner) => match inner.tag {
            Some(tag) => visit(Tag { offset: offset + tag.offset, ..tag }),
            None => in_fields(&inner.variants[0].fields),
        },
        Type::Scalar(Scalar::Bool) => visit(Tag { offset, size: 1 }),
        Type::Array(element, 1..) => for_each_niche(element, offset, visit),
        _ => {}
    }
}
