// WGSL's own functions may assume that no number is NaN or infinite, and some are coarse. These give NumPy's answers.

fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn infinity() -> f32 { return from_bits(0x7f800000u); }
fn not_a_number() -> f32 { return from_bits(0x7fc00000u); }
fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }
fn is_finite(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u; }
fn max_or_nan(a: f32, b: f32) -> f32 { return select(max(a, b), not_a_number(), is_nan(a) | is_nan(b)); }
fn min_or_nan(a: f32, b: f32) -> f32 { return select(min(a, b), not_a_number(), is_nan(a) | is_nan(b)); }
fn byte_of(word: u32, nth: u32) -> u32 { return (word >> (nth * 8u)) & 255u; }

// A shader compiler turns x / x into 1, even for 0 and infinity.
fn quotient(a: f32, b: f32) -> f32 {
    let both_zero = ((bitcast<u32>(a) | bitcast<u32>(b)) << 1u) == 0u;
    return select(a / b, not_a_number(), both_zero | !(is_finite(a) | is_finite(b)));
}

fn exponential(x: f32) -> f32 {
    return select(select(exp(x), infinity(), x > 88.72284), x, is_nan(x));
}

// ln((1 + s) / (1 - s)) by its series, for a small s.
fn log_ratio(s: f32) -> f32 {
    let z = s * s;
    return 2.0 * s * (1.0 + z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z / 9.0))));
}

// Near 1, GPUs only promise a small absolute error, which is a large share of a small loss.
fn logarithm(x: f32) -> f32 {
    var y = select(log(x), log_ratio((x - 1.0) / (x + 1.0)), abs(x - 1.0) < 0.25);
    y = select(y, x, !is_finite(x));
    return select(select(y, -infinity(), x == 0.0), not_a_number(), (x < 0.0) | is_nan(x));
}

fn log_one_plus(x: f32) -> f32 {
    return select(logarithm(1.0 + x), log_ratio(x / (2.0 + x)), abs(x) < 0.25);
}

// The built-in tanh overflows on some GPUs, and has only 11 good bits on others.
fn hyperbolic_tangent(x: f32) -> f32 {
    let z = x * x;
    let near_zero = x * (1.0 + z * (-1.0 / 3.0 + z * (2.0 / 15.0 + z * (-17.0 / 315.0 + z * 62.0 / 2835.0))));
    let far = sign(x) * select(1.0 - 2.0 / (exp(2.0 * min(abs(x), 10.0)) + 1.0), 1.0, abs(x) > 9.1);
    return select(select(far, near_zero, abs(x) < 0.25), x, is_nan(x));
}

// sin and cos are only accurate from -π to π. 2π is taken off in two parts, so that little is lost to rounding.
fn one_turn(x: f32) -> f32 {
    let turns = round(x * 0.15915494);
    return fma(turns, -0.0019353072, fma(turns, -6.28125, x));
}

// The built-in pow gives NaN for any negative base, and 0 for 0⁰.
fn power(base: f32, exponent: f32) -> f32 {
    let is_whole = exponent == floor(exponent);
    let is_odd = is_whole && abs(exponent) % 2.0 == 1.0;
    var size = exponential(exponent * logarithm(abs(base)));
    if (is_whole && abs(exponent) <= 8.0) {
        let n = u32(abs(exponent));
        let squared = base * base;
        let fourth = squared * squared;
        size = select(1.0, abs(base), (n & 1u) != 0u) * select(1.0, squared, (n & 2u) != 0u)
            * select(1.0, fourth, (n & 4u) != 0u) * select(1.0, fourth * fourth, n == 8u);
        size = select(size, 1.0 / size, exponent < 0.0);
    }
    let value = select(select(size, -size, is_odd && base < 0.0), not_a_number(), base < 0.0 && !is_whole);
    return select(value, 1.0, (exponent == 0.0 && !is_nan(exponent)) || (base == 1.0 && !is_nan(base)));
}

// To the nearest even, by hand: the built-in conversions may flush small numbers to 0 and clamp large ones.
fn round_to_half(x: f32) -> f32 {
    let bits = bitcast<u32>(x);
    let normal = from_bits((bits + 0xfffu + ((bits >> 13u) & 1u)) & 0xffffe000u);
    let rounded = select(normal, round(x * 0x1p24) * 0x1p-24, abs(x) < 0x1p-14);
    return select(select(rounded, sign(x) * infinity(), abs(x) >= 65520.0), x, is_nan(x));
}

// WGSL's division rounds towards zero, and Python's rounds down.
fn floor_divide(a: i32, b: i32) -> i32 {
    let quotient = a / b;
    return select(quotient - i32(quotient * b != a && (a < 0) != (b < 0)), 0, b == 0);
}

// The twin of `scramble` in ops/random.py.
fn scramble(key: i32, counter: i32) -> i32 {
    var bits = (bitcast<u32>(counter) * 0x9e3779b9u) ^ bitcast<u32>(key);
    bits = (bits ^ (bits >> 16u)) * 0x7feb352du;
    bits = (bits ^ (bits >> 15u)) * 0x846ca68bu;
    return bitcast<i32>(bits ^ (bits >> 16u));
}
