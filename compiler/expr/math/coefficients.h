// Written by fit.py.
#pragma once

#include "compiler/expr/math/polynomial.h"

namespace kiln::math {

// ln 2, as a sum.
inline constexpr Coefficients kLn2 = {
    .float32 = {0x1.62e430p-1, -0x1.05c610p-29},
    .float64 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56},
};

// 1/3, as a sum.
inline constexpr Coefficients kThird = {
    .float32 = {0x1.555556p-2, -0x1.555556p-27},
    .float64 = {0x1.5555555555555p-2, 0x1.5555555555555p-56},
};

// pi/2, as a sum.
inline constexpr Coefficients kHalfPi = {
    .float32 = {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
    .float64 = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110},
};

// exp r = 1 + r P(r), for |r| <= ln 2.
inline constexpr Coefficients kExp = {
    .float32 = {0x1.000000p+0, 0x1.00000cp-1, 0x1.555510p-3, 0x1.5549dcp-5, 0x1.1127c0p-7, 0x1.71c47cp-10,
                0x1.9b8008p-13},
    .float64 = {0x1.fffffffffffffp-1, 0x1.ffffffffffff0p-2, 0x1.5555555555634p-3, 0x1.5555555556bc6p-5,
                0x1.1111111102c57p-7, 0x1.6c16c16994150p-10, 0x1.a01a01b92c3bcp-13, 0x1.a01a05ad87dcap-16,
                0x1.71de2560db3dap-19, 0x1.27e1b62989667p-22, 0x1.ae7441505986ep-26, 0x1.218165e0094bdp-29,
                0x1.5da1d6fcef5f6p-33},
};

// exp r = 1 + r + r^2/2 + r^3 P(r), for |r| <= ln 2.
inline constexpr Coefficients kExpTail = {
    .float64 = {0x1.5555555555552p-3, 0x1.555555555557bp-5, 0x1.111111111192ep-7, 0x1.6c16c16c10b44p-10,
                0x1.a01a019e744e8p-13, 0x1.a01a01ab47313p-16, 0x1.71de3ccf0b975p-19, 0x1.27e4f21607ccap-22,
                0x1.ae608edca5191p-26, 0x1.1ef48b8653c6cp-29, 0x1.63fdf2c1674b9p-33, 0x1.90c51ea19d0cep-37},
};

// 4^r = 1 + r P(r), for |r| <= 1/2.
inline constexpr Coefficients kExp4 = {
    .float32 = {0x1.62e432p+0, 0x1.ebfbfap-1, 0x1.c6af9cp-2, 0x1.3b1f8cp-3, 0x1.5dbebcp-5, 0x1.482c96p-7,
                0x1.f48d6ap-10},
};

// log(1 + f) = f + f^2 P(f), for 1 + f between sqrt(1/2) and sqrt(2).
inline constexpr Coefficients kLog = {
    .float32 = {-0x1.fffffap-2, 0x1.5556f4p-2, -0x1.0004acp-2, 0x1.98d2a8p-3, -0x1.535af8p-3, 0x1.31846ap-3,
                -0x1.250ffcp-3, 0x1.65e09cp-4},
    .float64 = {-0x1.0000000000003p-1, 0x1.555555555551bp-2, -0x1.fffffffffdedbp-3, 0x1.99999999a1a09p-3,
                -0x1.55555556e2c56p-3, 0x1.24924922393bap-3, -0x1.fffffef6644a8p-4, 0x1.c71c71dd3fb76p-4,
                -0x1.9999c9179539ep-4, 0x1.745d449436053p-4, -0x1.555072a7a1f1ep-4, 0x1.3b0ad1d6a4915p-4,
                -0x1.24dc6b0088a03p-4, 0x1.11d7da0637537p-4, -0x1.fb6bad44ef307p-5, 0x1.cfb90c20c00c6p-5,
                -0x1.d169c298681cfp-5, 0x1.0b56c6fec66a5p-4, -0x1.eb1ebe8d35fc5p-5, 0x1.ab99176cc2168p-6},
};

// log4(1 + f) = f P(f), for the same f.
inline constexpr Coefficients kLog4 = {
    .float32 = {0x1.715476p-1, -0x1.715472p-2, 0x1.ec7370p-3, -0x1.715b66p-3, 0x1.26dbeap-3, -0x1.e98518p-4,
                0x1.b96d12p-4, -0x1.a766dcp-4, 0x1.014422p-4},
};

// atanh s = s + s^3/3 + s^5 P(s^2), for s = f / (2 + f).
inline constexpr Coefficients kAtanhTail = {
    .float64 = {0x1.9999999999996p-3, 0x1.2492492492f4dp-3, 0x1.c71c71c5973d4p-4, 0x1.745d1828f9915p-4,
                0x1.3b1364e2c5185p-4, 0x1.11206b5fbc8b4p-4, 0x1.de3e07acbfadfp-5, 0x1.eac0f97e03b1ap-5},
};

// r coth r = 1 + r^2 P(r^2), for |r| <= (ln 2) / 4.
inline constexpr Coefficients kCoth = {
    .float32 = {0x1.555520p-2, -0x1.6aa8acp-6},
    .float64 = {0x1.555555555553ep-2, -0x1.6c16c16bebdadp-6, 0x1.1566aaf2a05e3p-9, -0x1.bbd41d61ac25dp-13,
                0x1.637721df2ed63p-16},
};

// From here on, erf rounds to 1.
inline constexpr Coefficients kErfLimit = {
    .float32 = {0x1.f60000p+1},
    .float64 = {0x1.7c00000000000p+2},
};

// erf x = x P(x) / (x P(x) + Q(x)^k); k is 2 in float32 and 1 in float64.
inline constexpr Coefficients kErfP = {
    .float32 = {0x1.20dd76p+0, -0x1.8973f6p-1, 0x1.7c1adep-2, -0x1.ae274ep-5, 0x1.e8d822p-8, 0x1.0e1334p-10,
                0x1.043314p-10},
    .float64 = {0x1.20dd750429b6dp+0,  -0x1.06e5a46e7307ep-1,  0x1.39c8a71182cd7p-2,   -0x1.3ccc003859040p-8,
                0x1.379aaae1f93c5p-6,  0x1.0316fc437c5a0p-8,   0x1.163bacb7e6dfbp-8,   0x1.44eaa8d4e0365p-12,
                0x1.e105286cb0608p-13, 0x1.bb8c8b2b1928bp-13,  -0x1.66eb7106dc72cp-17, 0x1.1c4b395fd5882p-20,
                0x1.372abab84e6dap-16, -0x1.7478510c409cdp-17, 0x1.ccf6b7deddeafp-18,  -0x1.ca8fbfc0c548bp-19,
                0x1.ada15b9707d45p-20, -0x1.46f30901860e8p-21, 0x1.8df8f37eedb30p-23,  -0x1.63c38808b1156p-25,
                0x1.bb79594269ca5p-28, -0x1.3f31316338ad8p-31, 0x1.1ebd0710314dep-36,  0x1.fde5b14cca17cp-40},
};

// The Q that goes with kErfP.
inline constexpr Coefficients kErfQ = {
    .float32 = {0x1.000000p+0, -0x1.cf3594p-1, 0x1.397e40p-2, -0x1.750368p-5, 0x1.44ae14p-9},
    .float64 = {0x1.0000000000000p+0, -0x1.955bb88aadc56p+0, 0x1.1e4d82191d6fbp+0, -0x1.d97eafc8cf033p-2,
                0x1.f9208abf30a42p-4, -0x1.686fcf39af642p-6, 0x1.5804c178517bcp-9, -0x1.a77661c15517cp-13,
                0x1.30f6de5cfcebfp-17, -0x1.878e09060cabfp-23},
};

// sin r = r + r^3 P(r^2), for |r| <= 0.96.
inline constexpr Coefficients kSin = {
    .float32 = {-0x1.555556p-3, 0x1.111142p-7, -0x1.a023eep-13, 0x1.6ec290p-19},
    .float64 = {-0x1.5555555555555p-3, 0x1.111111111108cp-7, -0x1.a01a01a0087b8p-13, 0x1.71de3a43f7222p-19,
                -0x1.ae6443f32e317p-26, 0x1.611995926815ap-33, -0x1.a8009c60f8930p-41},
};

// cos r = 1 + r^2 P(r^2), for |r| <= 0.96.
inline constexpr Coefficients kCos = {
    .float32 = {-0x1.fffffep-2, 0x1.5554ccp-5, -0x1.6be872p-10, 0x1.93b4cap-16},
    .float64 = {-0x1.ffffffffffffep-2, 0x1.55555555553cdp-5, -0x1.6c16c16bfc6f0p-10, 0x1.a01a0184c1e99p-16,
                -0x1.27e4ec113b345p-22, 0x1.1ee3ee5f212d3p-29, -0x1.8d4d098b77cf7p-37},
};

// exp x - 1 = x + x^2 P(x), for |x| <= 1.
inline constexpr Coefficients kExpm1 = {
    .float32 = {0x1.000000p-1, 0x1.555556p-3, 0x1.55557ap-5, 0x1.1110c6p-7, 0x1.6bfe9ep-10, 0x1.a03418p-13,
                0x1.a99e96p-16, 0x1.72a800p-19},
    .float64 = {0x1.0000000000000p-1, 0x1.5555555555556p-3, 0x1.555555555555ap-5, 0x1.1111111111021p-7,
                0x1.6c16c16c16214p-10, 0x1.a01a01a0367d5p-13, 0x1.a01a01a10b964p-16, 0x1.71de3a3bc8c4ep-19,
                0x1.27e4facaef9cdp-22, 0x1.ae646f32d7036p-26, 0x1.1eee0e8a5ee9fp-29, 0x1.61174cd25ee1fp-33,
                0x1.9337f0edaa9bbp-37, 0x1.b5aad0ee1fd89p-41, 0x1.cc891f064e5b7p-45},
};

// sinh x = x + x^3 P(x^2), for |x| <= 1.
inline constexpr Coefficients kSinh = {
    .float32 = {0x1.555598p-3, 0x1.10f76cp-7, 0x1.ab3e60p-13},
    .float64 = {0x1.5555555555556p-3, 0x1.111111111101ap-7, 0x1.a01a01a037f20p-13, 0x1.71de3a3a2c8c0p-19,
                0x1.ae6470c5442fap-26, 0x1.6116994000d5ap-33, 0x1.b5e6b741436dfp-41},
};

// asin x = x + x^3 P(x^2), for |x| <= 0.5.
inline constexpr Coefficients kAsin = {
    .float32 = {0x1.5555c8p-3, 0x1.330214p-4, 0x1.747938p-5, 0x1.8c5c86p-6, 0x1.593fcap-5},
    .float64 = {0x1.5555555555391p-3, 0x1.333333336e627p-4, 0x1.6db6db428e1abp-5, 0x1.f1c72c32c96f8p-6,
                0x1.6e89f4ccc8b18p-6, 0x1.1c6bd9f02f111p-6, 0x1.c6fe4db07dd84p-7, 0x1.8ebfb7142bfd1p-7,
                0x1.abe8fdcd9bebap-8, 0x1.3fe4d8337f37bp-6, -0x1.09bcd0eb0cebap-6, 0x1.05668a1996a61p-5},
};

// atan x = x + x^3 P(x^2), for |x| <= 1.
inline constexpr Coefficients kAtan = {
    .float32 = {-0x1.5554dcp-2, 0x1.9978ecp-3, -0x1.230a9cp-3, 0x1.b4df44p-4, -0x1.3552e2p-4, 0x1.61f57cp-5,
                -0x1.0c22b4p-6, 0x1.7ec156p-9},
    .float64 = {-0x1.5555555555526p-2, 0x1.99999999955b8p-3,  -0x1.249249237f6c3p-3,  0x1.c71c717fd4c35p-4,
                -0x1.745d11aed80f0p-4, 0x1.3b13669eddf84p-4,  -0x1.110e514ebe591p-4,  0x1.e1bba85547245p-5,
                -0x1.ae5e7b8b35ef8p-5, 0x1.82daf662c4e59p-5,  -0x1.59a452118c484p-5,  0x1.2c2f09bb3c448p-5,
                -0x1.e9fc3cd161517p-6, 0x1.683f8370973fcp-6,  -0x1.c795001ad315fp-7,  0x1.d7c094a9d6339p-8,
                -0x1.7a414aa6df577p-9, 0x1.b405ae8b54e40p-11, -0x1.3f3fbb2aa5b25p-13, 0x1.bbfcb0b7fea6cp-17},
};

}  // namespace kiln::math
