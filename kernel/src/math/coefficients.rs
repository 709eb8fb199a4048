//! Written by `scripts/derive_coefficients.py`: change that script, not this file.

// A fitted coefficient can be close to a well-known constant without being it.
#![allow(clippy::approx_constant)]

use windrow_macros::device;

// ln(2). The high part times any exponent is exact.
pub const LN_2_HI_F32: f32 = 6.931_457_5e-1;
pub const LN_2_LO_F32: f32 = 1.428_606_8e-6;

// 1 / ln(2).
pub const LOG2_E_HI_F32: f32 = 1.442_695;
pub const LOG2_E_LO_F32: f32 = 1.925_963e-8;

// log10(2). The high part times any exponent is exact.
pub const LOG10_2_HI_F32: f32 = 3.010_330_2e-1;
pub const LOG10_2_LO_F32: f32 = -3.024_355_5e-6;

// 1 / ln(10).
pub const LOG10_E_HI_F32: f32 = 4.342_945e-1;
pub const LOG10_E_LO_F32: f32 = -1.010_305e-8;

// π/2.
pub const HALF_PI_HI_F32: f32 = 1.570_796_4;
pub const HALF_PI_MID_F32: f32 = -4.371_139e-8;
pub const HALF_PI_LO_F32: f32 = -1.715_124_5e-15;

// The ends of the ranges that the polynomials and the bits of 2/π are made for.
pub const HUGE_ANGLE_F32: f32 = 6.553_6e4;
pub const TANH_SPLIT_F32: f32 = 7.5e-1;
pub const ERF_LIMIT_F32: f32 = 4.0;

/// The bits of 2/π, from the one worth 2^8 down.
#[rustfmt::skip]
pub const TWO_OVER_PI_BITS_F32: [u32; 7] = [
    0x0051_7cc1,
    0xb727_220a,
    0x94fe_13ab,
    0xe8fa_9a6e,
    0xe06d_b14a,
    0xcc9e_21c8,
    0x20ff_28b1,
];

// ln(2). The high part times any exponent is exact.
pub const LN_2_HI_F64: f64 = 6.931_471_805_598_903e-1;
pub const LN_2_LO_F64: f64 = 5.497_923_018_708_371e-14;

// 1 / ln(2).
pub const LOG2_E_HI_F64: f64 = 1.442_695_040_888_963_4;
pub const LOG2_E_LO_F64: f64 = 2.035_527_374_093_103_3e-17;

// log10(2). The high part times any exponent is exact.
pub const LOG10_2_HI_F64: f64 = 3.010_299_956_639_528_3e-1;
pub const LOG10_2_LO_F64: f64 = 2.836_339_455_104_496_4e-14;

// 1 / ln(10).
pub const LOG10_E_HI_F64: f64 = 4.342_944_819_032_518e-1;
pub const LOG10_E_LO_F64: f64 = 1.098_319_650_216_765e-17;

// π/2.
pub const HALF_PI_HI_F64: f64 = 1.570_796_326_794_896_6;
pub const HALF_PI_MID_F64: f64 = 6.123_233_995_736_766e-17;
pub const HALF_PI_LO_F64: f64 = -1.497_384_904_859_169_8e-33;

// The ends of the ranges that the polynomials and the bits of 2/π are made for.
pub const HUGE_ANGLE_F64: f64 = 4.294_967_296e9;
pub const TANH_SPLIT_F64: f64 = 7.5e-1;
pub const ERF_LIMIT_F64: f64 = 6.0;

/// The bits of 2/π, from the one worth 2^21 down.
#[rustfmt::skip]
pub const TWO_OVER_PI_BITS_F64: [u64; 19] = [
    0x0000_028b_e60d_b939,
    0x1054_a7f0_9d5f_47d4,
    0xd377_036d_8a56_64f1,
    0x0e41_07f9_458e_af7a,
    0xef15_86dc_91b8_e909,
    0x374b_8019_24bb_a827,
    0x4648_73f8_77ac_72c4,
    0xa69c_fba2_08d7_d4ba,
    0xed12_13a6_71c0_9ad1,
    0x7df9_04e6_4758_e60d,
    0x4ce7_d272_117e_2ef7,
    0xe4a0_ec7f_e25f_ff78,
    0x1660_3fbc_bc46_2d68,
    0x29b4_7db4_d9fb_3c9f,
    0x2c26_dd3d_18fd_9a79,
    0x7fa8_b5d4_9eeb_1faf,
    0x97c5_ecf4_1ce7_de29,
    0x4a4b_a9af_ed7e_c47e,
    0x3574_2158_0cc1_1bf1,
];

// 2/3.
pub const TWO_THIRDS_HI_F64: f64 = 6.666_666_666_666_666e-1;
pub const TWO_THIRDS_LO_F64: f64 = 3.700_743_415_417_188e-17;

/// `(e^x - 1 - x) / x^2` on [-0.347, 0.347].
/// Adds a relative error of 2^-28.2 to its caller's result.
#[device]
pub fn exp_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(1.382_321_5e-3, 8.368_824e-3);
    let p = p.mul_add(x, 4.166_824e-2);
    let p = p.mul_add(x, 1.666_652e-1);
    p.mul_add(x, 4.999_999_4e-1)
}

/// `(e^x - 1 - x) / x^2` on [-0.347, 0.347].
/// Adds a relative error of 2^-57.9 to its caller's result.
#[device]
pub fn exp_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = 2.500_345_596_435_932_4e-8;
    let p = square.mul_add(p, x.mul_add(2.763_054_565_044_665e-7, 2.755_757_636_656_145_6e-6));
    let p = square.mul_add(p, x.mul_add(2.480_149_224_243_116e-5, 1.984_126_951_695_350_5e-4));
    let p = square.mul_add(p, x.mul_add(1.388_888_894_449_352_5e-3, 8.333_333_333_490_07e-3));
    let p = square.mul_add(p, x.mul_add(4.166_666_666_652_663e-2, 1.666_666_666_666_642e-1));
    p.mul_add(x, 5.000_000_000_000_011e-1)
}

/// `(e^x - 1 - x) / x^2` on [-0.347, 0.347].
/// Adds a relative error of 2^-31.0 to its caller's result.
#[device]
pub fn exp_m1_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(1.974_342_4e-4, 1.393_370_8e-3);
    let p = p.mul_add(x, 8.333_567e-3);
    let p = p.mul_add(x, 4.166_647_8e-2);
    let p = p.mul_add(x, 1.666_666_6e-1);
    p.mul_add(x, 5.0e-1)
}

/// `(e^x - 1 - x) / x^2` on [-0.347, 0.347].
/// Adds a relative error of 2^-61.5 to its caller's result.
#[device]
pub fn exp_m1_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(2.088_949_528_443_078_7e-9, 2.510_918_894_549_447e-8);
    let p = square.mul_add(p, x.mul_add(2.755_735_292_101_544e-7, 2.755_724_376_846_740_4e-6));
    let p = square.mul_add(p, x.mul_add(2.480_158_723_749_126_8e-5, 1.984_126_988_657_705_6e-4));
    let p = square.mul_add(p, x.mul_add(1.388_888_888_892_382e-3, 8.333_333_333_321_442e-3));
    let p = square.mul_add(p, x.mul_add(4.166_666_666_666_661e-2, 1.666_666_666_666_667_7e-1));
    p.mul_add(x, 5.0e-1)
}

/// `(2^x - 1) / x` on [-0.500, 0.500].
/// Adds a relative error of 2^-28.0 to its caller's result.
#[device]
pub fn exp2_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(1.524_131_4e-4, 1.339_130_3e-3);
    let p = p.mul_add(x, 9.618_834e-3);
    let p = p.mul_add(x, 5.550_359e-2);
    let p = p.mul_add(x, 2.402_264_5e-1);
    p.mul_add(x, 6.931_472e-1)
}

/// `(2^x - 1) / x` on [-0.500, 0.500].
/// Adds a relative error of 2^-57.4 to its caller's result.
#[device]
pub fn exp2_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(4.449_883_740_072_845e-10, 7.073_762_831_393_771e-9);
    let p = square.mul_add(p, x.mul_add(1.017_808_717_756_987_6e-7, 1.321_543_541_245_263e-6));
    let p = square.mul_add(p, x.mul_add(1.525_273_380_477_849_4e-5, 1.540_353_045_682_107_2e-4));
    let p = square.mul_add(p, x.mul_add(1.333_355_814_638_107_7e-3, 9.618_129_107_594_384e-3));
    let p = square.mul_add(p, x.mul_add(5.550_410_866_482_226e-2, 2.402_265_069_591_013e-1));
    p.mul_add(x, 6.931_471_805_599_453e-1)
}

/// `(2^x - 1) / x` on [-0.500, 0.500].
/// Adds a relative error of 2^-34.3 to its caller's result.
#[device]
pub fn short_exp2_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(1.519_618_418_758_172_3e-5, 1.546_675_768_099_552e-4);
    let p = square.mul_add(p, x.mul_add(1.333_393_490_839_234e-3, 9.618_038_126_665_398e-3));
    let p = square.mul_add(p, x.mul_add(5.550_410_366_249_105e-2, 2.402_265_106_661_031_5e-1));
    p.mul_add(x, 6.931_471_807_043_766e-1)
}

/// `(ln(1 + x) - x) / x^2` on [-0.293, 0.414].
/// Adds a relative error of 2^-27.8 to its caller's result.
#[device]
pub fn ln_poly_f32(x: f32) -> f32 {
    let square = x * x;
    let p = x.mul_add(-7.624_026_4e-2, 1.290_944_8e-1);
    let p = square.mul_add(p, x.mul_add(-1.324_470_5e-1, 1.418_111_2e-1));
    let p = square.mul_add(p, x.mul_add(-1.660_875_5e-1, 2.000_200_3e-1));
    let p = square.mul_add(p, x.mul_add(-2.500_16e-1, 3.333_332_5e-1));
    p.mul_add(x, -4.999_998_8e-1)
}

/// `2 (atanh(s) - s) / s^3, x = s^2` on [0.000, 0.029].
/// Adds a relative error of 2^-59.5 to its caller's result.
#[device]
pub fn ln_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(1.479_544_919_269_843_4e-1, 1.531_410_345_187_366_7e-1);
    let p = square.mul_add(p, x.mul_add(1.818_356_213_212_324_6e-1, 2.222_219_861_820_516e-1));
    let p = square.mul_add(p, x.mul_add(2.857_142_874_191_6e-1, 3.999_999_999_941_699e-1));
    p.mul_add(x, 6.666_666_666_666_734e-1)
}

/// `2 (atanh(s) - s - s^3 / 3) / s^5, x = s^2` on [0.000, 0.029].
/// Adds a relative error of 2^-73.5 to its caller's result.
#[device]
pub fn long_ln_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = 1.198_078_348_875_356e-1;
    let p = square.mul_add(p, x.mul_add(1.167_590_021_721_585_8e-1, 1.333_625_852_303_557_4e-1));
    let p = square.mul_add(p, x.mul_add(1.538_455_858_315_102e-1, 1.818_181_884_182_119e-1));
    let p = square.mul_add(p, x.mul_add(2.222_222_221_780_534e-1, 2.857_142_857_144_379_7e-1));
    p.mul_add(x, 3.999_999_999_999_998e-1)
}

/// `2 atanh(s) / (s ln(2)), x = s^2` on [0.000, 0.029].
/// Adds a relative error of 2^-37.8 to its caller's result.
#[device]
pub fn short_log2_poly_f64(x: f64) -> f64 {
    let p = x.mul_add(3.407_301_028_837_931_3e-1, 4.116_727_185_153_122_3e-1);
    let p = p.mul_add(x, 5.770_835_849_918_711e-1);
    let p = p.mul_add(x, 9.617_966_733_414_747e-1);
    p.mul_add(x, 2.885_390_081_790_087)
}

/// `(sin(s) - s) / s^3, x = s^2` on [0.000, 0.623].
/// Adds a relative error of 2^-27.8 to its caller's result.
#[device]
pub fn sin_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(-1.950_962_3e-4, 8.332_115e-3);
    p.mul_add(x, -1.666_665_4e-1)
}

/// `(sin(s) - s) / s^3, x = s^2` on [0.000, 0.623].
/// Adds a relative error of 2^-57.8 to its caller's result.
#[device]
pub fn sin_poly_f64(x: f64) -> f64 {
    let p = x.mul_add(1.589_486_613_381_735_6e-10, -2.505_072_553_251_607_7e-8);
    let p = p.mul_add(x, 2.755_731_348_942_269e-6);
    let p = p.mul_add(x, -1.984_126_982_924_578_7e-4);
    let p = p.mul_add(x, 8.333_333_333_321_752e-3);
    p.mul_add(x, -1.666_666_666_666_663e-1)
}

/// `(cos(s) - 1) / s^2, x = s^2` on [0.000, 0.623].
/// Adds a relative error of 2^-32.9 to its caller's result.
#[device]
pub fn cos_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(2.443_142_5e-5, -1.388_730_5e-3);
    let p = p.mul_add(x, 4.166_664_6e-2);
    p.mul_add(x, -5.0e-1)
}

/// `(cos(s) - 1) / s^2, x = s^2` on [0.000, 0.623].
/// Adds a relative error of 2^-63.6 to its caller's result.
#[device]
pub fn cos_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(-1.135_661_198_319_694_1e-11, 2.087_566_244_775_805_3e-9);
    let p = square.mul_add(p, x.mul_add(-2.755_731_388_487_827_3e-7, 2.480_158_728_777_585e-5));
    let p = square.mul_add(p, x.mul_add(-1.388_888_888_887_120_4e-3, 4.166_666_666_666_658e-2));
    p.mul_add(x, -5.0e-1)
}

/// `(tanh(s) - s) / s^3, x = s^2` on [0.000, 0.562].
/// Adds a relative error of 2^-29.1 to its caller's result.
#[device]
pub fn tanh_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(1.741_756_7e-3, -7.665_812_5e-3);
    let p = p.mul_add(x, 2.145_779_3e-2);
    let p = p.mul_add(x, -5.389_453_5e-2);
    let p = p.mul_add(x, 1.333_272e-1);
    p.mul_add(x, -3.333_331_6e-1)
}

/// `(tanh(s) - s) / s^3, x = s^2` on [0.000, 0.562].
/// Adds a relative error of 2^-59.2 to its caller's result.
#[device]
pub fn tanh_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(-1.486_226_741_431_165_6e-6, 9.494_424_458_360_596e-6);
    let p = square.mul_add(p, x.mul_add(-3.362_027_424_714_438e-5, 9.344_597_578_815_541e-5));
    let p = square.mul_add(p, x.mul_add(-2.376_219_215_349_889_8e-4, 5.895_602_266_842_813e-4));
    let p = square.mul_add(p, x.mul_add(-1.455_731_432_857_425_5e-3, 3.592_112_161_386_864_5e-3));
    let p = square.mul_add(p, x.mul_add(-8.863_233_868_350_159e-3, 2.186_948_842_404_455_2e-2));
    let p = square.mul_add(p, x.mul_add(-5.396_825_396_378_349e-2, 1.333_333_333_332_435_1e-1));
    p.mul_add(x, -3.333_333_333_333_327e-1)
}

/// `erf(s) / s - 1, x = s^2` on [0.000, 1.000].
/// Adds a relative error of 2^-29.3 to its caller's result.
#[device]
pub fn erf_poly_f32(x: f32) -> f32 {
    let square = x * x;
    let p = x.mul_add(7.846_108e-5, -8.007_878e-4);
    let p = square.mul_add(p, x.mul_add(5.188_074e-3, -2.685_369_2e-2));
    let p = square.mul_add(p, x.mul_add(1.128_358_3e-1, -3.761_262_6e-1));
    p.mul_add(x, 1.283_791_7e-1)
}

/// `erf(s) / s - 1, x = s^2` on [0.000, 1.000].
/// Adds a relative error of 2^-56.3 to its caller's result.
#[device]
pub fn erf_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(6.685_320_518_916_808e-11, -1.183_086_978_972_799_8e-9);
    let p = square.mul_add(p, x.mul_add(1.478_661_738_142_001_5e-8, -1.637_064_793_149_784_3e-7));
    let p = square.mul_add(p, x.mul_add(1.646_308_793_237_694_6e-6, -1.492_573_855_086_815_6e-5));
    let p = square.mul_add(p, x.mul_add(1.205_533_777_946_809_5e-4, -8.548_327_189_642_514e-4));
    let p = square.mul_add(p, x.mul_add(5.223_977_629_096_084e-3, -2.686_617_064_561_956e-2));
    let p = square.mul_add(p, x.mul_add(1.128_379_167_095_874_3e-1, -3.761_263_890_318_387_6e-1));
    p.mul_add(x, 1.283_791_670_955_126e-1)
}

/// `ln(erfc(1 + x))` on [0.000, 3.000].
/// Adds a relative error of 2^-26.7 to its caller's result.
#[device]
pub fn ln_erfc_poly_f32(x: f32) -> f32 {
    let square = x * x;
    let p = x.mul_add(1.631_443_7e-4, -1.743_649e-3);
    let p = square.mul_add(p, x.mul_add(9.781_956e-3, -4.143_682_5e-2));
    let p = square.mul_add(p, x.mul_add(-8.431_35e-1, -2.638_965_1));
    p.mul_add(x, -1.849_605_6)
}

/// `ln(erfc(1 + x))` on [0.000, 5.000].
/// Adds a relative error of 2^-56.7 to its caller's result.
#[device]
pub fn ln_erfc_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = -4.805_034_956_296_763e-12;
    let p = square.mul_add(p, x.mul_add(1.183_286_313_254_403e-10, -1.312_244_436_111_821_1e-9));
    let p = square.mul_add(p, x.mul_add(8.495_039_909_060_239e-9, -3.335_952_707_772_839_6e-8));
    let p = square.mul_add(p, x.mul_add(5.808_113_664_367_213_5e-8, 2.043_849_838_059_252_3e-7));
    let p = square.mul_add(p, x.mul_add(-2.130_929_118_412_833_4e-6, 9.669_907_906_965_295e-6));
    let p = square.mul_add(p, x.mul_add(-2.719_753_707_078_974e-5, 2.629_536_023_548_258_6e-5));
    let p = square.mul_add(p, x.mul_add(2.373_168_822_356_554_6e-4, -1.977_901_355_231_961e-3));
    let p = square.mul_add(p, x.mul_add(1.003_382_520_721_730_2e-2, -4.156_109_802_850_560_5e-2));
    let p = square.mul_add(p, x.mul_add(-8.431_072_563_591_865e-1, -2.638_967_514_234_782_4));
    p.mul_add(x, -1.849_605_509_933_248_2)
}

/// `(asin(s) - s) / s^3, x = s^2` on [0.000, 0.250].
/// Adds a relative error of 2^-31.7 to its caller's result.
#[device]
pub fn asin_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(3.757_668_3e-2, 1.439_125_6e-2);
    let p = p.mul_add(x, 3.182_182e-2);
    let p = p.mul_add(x, 4.451_499_5e-2);
    let p = p.mul_add(x, 7.500_516_6e-2);
    p.mul_add(x, 1.666_666e-1)
}

/// `(asin(s) - s) / s^3, x = s^2` on [0.000, 0.250].
/// Adds a relative error of 2^-59.9 to its caller's result.
#[device]
pub fn asin_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(3.262_570_133_077_445e-2, -2.099_417_866_717_46e-2);
    let p = square.mul_add(p, x.mul_add(2.170_382_710_373_957_4e-2, 3.707_975_858_608_946e-3));
    let p = square.mul_add(p, x.mul_add(1.077_981_372_063_626_9e-2, 1.139_899_557_765_076_8e-2));
    let p = square.mul_add(p, x.mul_add(1.398_080_963_612_462_2e-2, 1.735_161_299_699_675_5e-2));
    let p = square.mul_add(p, x.mul_add(2.237_221_492_778_682_8e-2, 3.038_194_271_014_761_3e-2));
    let p = square.mul_add(p, x.mul_add(4.464_285_717_455_557e-2, 7.499_999_999_970_87e-2));
    p.mul_add(x, 1.666_666_666_666_676e-1)
}

/// `(atan(s) - s) / s^3, x = s^2` on [0.000, 1.000].
/// Adds a relative error of 2^-28.5 to its caller's result.
#[device]
pub fn atan_poly_f32(x: f32) -> f32 {
    let square = x * x;
    let p = x.mul_add(-1.791_449_8e-3, 1.090_434_7e-2);
    let p = square.mul_add(p, x.mul_add(-3.115_749_7e-2, 5.793_561_8e-2));
    let p = square.mul_add(p, x.mul_add(-8.402_05e-2, 1.095_165_4e-1));
    let p = square.mul_add(p, x.mul_add(-1.426_412_6e-1, 1.999_853_6e-1));
    p.mul_add(x, -3.333_33e-1)
}

/// `(atan(s) - s) / s^3, x = s^2` on [0.000, 1.000].
/// Adds a relative error of 2^-57.6 to its caller's result.
#[device]
pub fn atan_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = 1.323_028_485_498_714_1e-5;
    let p = square.mul_add(p, x.mul_add(-1.522_141_573_240_787_8e-4, 8.315_744_303_534_929e-4));
    let p = square.mul_add(p, x.mul_add(-2.885_654_424_713_521e-3, 7.197_978_358_259_869e-3));
    let p = square.mul_add(p, x.mul_add(-1.390_271_652_752_264_6e-2, 2.198_723_161_518_431_6e-2));
    let p = square.mul_add(p, x.mul_add(-2.990_587_773_808_417_4e-2, 3.664_324_587_691_828e-2));
    let p = square.mul_add(p, x.mul_add(-4.219_248_018_746_495e-2, 4.722_350_165_178_123_4e-2));
    let p = square.mul_add(p, x.mul_add(-5.253_527_352_839_653e-2, 5.880_529_947_823_349e-2));
    let p = square.mul_add(p, x.mul_add(-6.666_404_449_118_636e-2, 7.692_279_892_388_534e-2));
    let p = square.mul_add(p, x.mul_add(-9.090_907_008_124_742e-2, 1.111_111_100_736_177_5e-1));
    let p = square.mul_add(p, x.mul_add(-1.428_571_428_258_876_6e-1, 1.999_999_999_995_176e-1));
    p.mul_add(x, -3.333_333_333_333_307e-1)
}

/// `(sinh(s) - s) / s^3, x = s^2` on [0.000, 1.000].
/// Adds a relative error of 2^-31.4 to its caller's result.
#[device]
pub fn sinh_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(2.789_984e-6, 1.984_166_6e-4);
    let p = p.mul_add(x, 8.333_315e-3);
    p.mul_add(x, 1.666_666_7e-1)
}

/// `(sinh(s) - s) / s^3, x = s^2` on [0.000, 1.000].
/// Adds a relative error of 2^-61.5 to its caller's result.
#[device]
pub fn sinh_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let p = x.mul_add(7.765_916_718_686_882e-13, 1.605_699_996_314_889_6e-10);
    let p = square.mul_add(p, x.mul_add(2.505_212_686_200_493_8e-8, 2.755_731_913_035_248_6e-6));
    let p = square.mul_add(p, x.mul_add(1.984_126_984_153_124_5e-4, 8.333_333_333_332_97e-3));
    p.mul_add(x, 1.666_666_666_666_666_9e-1)
}
