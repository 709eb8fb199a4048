// The rustdoc of `Philox`. Its hidden import named an internal crate, and here has the public path.
fn main() {
    use windrow::Philox;
    let mut random = Philox::new(42, 0);
    let (x, y) = (random.uniform_f32(), random.uniform_f32());
    assert!(x != y && x < 1.0);
    assert_eq!(Philox::new(42, 0).uniform_f32(), x);
}
