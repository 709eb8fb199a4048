// Tries a device's arithmetic on `Real`. Each case has three operands, which are followed by room for its results.
__kernel void run(__global Real *cases) {
  __global Real *const own = cases + get_global_id(0) * 9;
  const Real a = own[0], b = own[1], c = own[2];
  own[3] = a + b;
  own[4] = a * b;
  own[5] = a * c - b;
  own[6] = fma(a, b, c);
  own[7] = a / b;
  own[8] = sqrt(fabs(a));
}
