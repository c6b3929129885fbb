//! The instructions that do each primitive.
//!
//! A row names an instruction's narrowest form, on `xmm` or 32-bit registers, and [`sized`] finds the wider one. A
//! primitive without a row is made from others in `select`.

use carray_jit_ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary};
use iced_x86::Code::{self, *};

pub const VECTOR_BYTES: u32 = 32;

/// For lanes of 1, 2, 4 and 8 bytes.
pub type ByWidth = [Code; 4];

const NONE: Code = INVALID;

/// Whether an operation on vectors is one instruction or a few.
pub fn legal(op: &Op, args: &[Type], result: Type) -> bool {
    match op {
        Op::Unary(op) => *op != Unary::LeadingZeros,
        Op::Binary(Binary::FloorDiv | Binary::FloorMod | Binary::DivSigned | Binary::DivUnsigned) => false,
        Op::Binary(Binary::MulHigh) => matches!(result.scalar, Scalar::I16 | Scalar::I32),
        Op::Binary(shift) if shift.is_shift() && args[1].is_vector() => {
            args[1] == result && result.scalar >= Scalar::I32
        }
        // By way of a double it would be rounded twice.
        Op::Cast(Cast::Signed | Cast::Unsigned) => (args[0].scalar, result.scalar) != (Scalar::I64, Scalar::F32),
        Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Select | Op::Read(_) | Op::Write(_) | Op::Any | Op::All => {
            true
        }
        Op::Splat | Op::Lanes | Op::Lane(_) | Op::Slice(_) | Op::Concat | Op::Shuffle(_) | Op::Pack(_) => true,
        _ => false,
    }
}

/// The form of an instruction for `ymm` or 64-bit registers if `wide`, which iced-x86 numbers next.
pub fn sized(code: Code, wide: bool) -> Code {
    let sized = Code::try_from(code as usize + usize::from(wide)).unwrap_or(NONE);
    debug_assert_eq!(sized.mnemonic(), code.mnemonic());
    sized
}

pub fn by_width(row: ByWidth, bytes: u32) -> Code {
    row[bytes.ilog2() as usize]
}

/// The entry for a type in a row of four: one `F32`, one `F64`, then vectors of each.
pub fn by_float(row: [Code; 4], ty: Type) -> Code {
    row[2 * usize::from(ty.is_vector()) + usize::from(ty.scalar == Scalar::F64)]
}

/// The one instruction that does an operation in vector registers, if there is one.
#[rustfmt::skip]
pub fn binary(op: Binary, ty: Type) -> Option<Code> {
    let code = if ty.scalar.is_float() {
        by_float(match op {
            Binary::Add => [VEX_Vaddss_xmm_xmm_xmmm32, VEX_Vaddsd_xmm_xmm_xmmm64, VEX_Vaddps_xmm_xmm_xmmm128, VEX_Vaddpd_xmm_xmm_xmmm128],
            Binary::Sub => [VEX_Vsubss_xmm_xmm_xmmm32, VEX_Vsubsd_xmm_xmm_xmmm64, VEX_Vsubps_xmm_xmm_xmmm128, VEX_Vsubpd_xmm_xmm_xmmm128],
            Binary::Mul => [VEX_Vmulss_xmm_xmm_xmmm32, VEX_Vmulsd_xmm_xmm_xmmm64, VEX_Vmulps_xmm_xmm_xmmm128, VEX_Vmulpd_xmm_xmm_xmmm128],
            Binary::Div => [VEX_Vdivss_xmm_xmm_xmmm32, VEX_Vdivsd_xmm_xmm_xmmm64, VEX_Vdivps_xmm_xmm_xmmm128, VEX_Vdivpd_xmm_xmm_xmmm128],
            Binary::Min => [VEX_Vminss_xmm_xmm_xmmm32, VEX_Vminsd_xmm_xmm_xmmm64, VEX_Vminps_xmm_xmm_xmmm128, VEX_Vminpd_xmm_xmm_xmmm128],
            Binary::Max => [VEX_Vmaxss_xmm_xmm_xmmm32, VEX_Vmaxsd_xmm_xmm_xmmm64, VEX_Vmaxps_xmm_xmm_xmmm128, VEX_Vmaxpd_xmm_xmm_xmmm128],
            _ => return None,
        }, ty)
    } else {
        by_width(match op {
            Binary::Add => ADD,
            Binary::Sub => SUBTRACT,
            Binary::Mul => [NONE, MULTIPLY_WORDS, VEX_Vpmulld_xmm_xmm_xmmm128, NONE],
            Binary::MulHigh => [NONE, VEX_Vpmulhuw_xmm_xmm_xmmm128, NONE, NONE],
            Binary::Min => [VEX_Vpminsb_xmm_xmm_xmmm128, VEX_Vpminsw_xmm_xmm_xmmm128, VEX_Vpminsd_xmm_xmm_xmmm128, NONE],
            Binary::Max => [VEX_Vpmaxsb_xmm_xmm_xmmm128, VEX_Vpmaxsw_xmm_xmm_xmmm128, VEX_Vpmaxsd_xmm_xmm_xmmm128, NONE],
            Binary::And => [AND; 4],
            Binary::Or => [OR; 4],
            Binary::Xor => [XOR; 4],
            _ => return None,
        }, ty.scalar.bytes())
    };
    present(code)
}

pub fn present(code: Code) -> Option<Code> {
    (code != NONE).then_some(code)
}

/// A shift of lanes by an immediate, by the low word of a register, and by each lane of one.
#[rustfmt::skip]
pub fn shift(op: Binary) -> [ByWidth; 3] {
    match op {
        Binary::Shl => [
            [NONE, VEX_Vpsllw_xmm_xmm_imm8, VEX_Vpslld_xmm_xmm_imm8, VEX_Vpsllq_xmm_xmm_imm8],
            [NONE, VEX_Vpsllw_xmm_xmm_xmmm128, VEX_Vpslld_xmm_xmm_xmmm128, VEX_Vpsllq_xmm_xmm_xmmm128],
            [NONE, NONE, VEX_Vpsllvd_xmm_xmm_xmmm128, VEX_Vpsllvq_xmm_xmm_xmmm128],
        ],
        Binary::ShrUnsigned => [
            [NONE, VEX_Vpsrlw_xmm_xmm_imm8, VEX_Vpsrld_xmm_xmm_imm8, VEX_Vpsrlq_xmm_xmm_imm8],
            [NONE, VEX_Vpsrlw_xmm_xmm_xmmm128, VEX_Vpsrld_xmm_xmm_xmmm128, VEX_Vpsrlq_xmm_xmm_xmmm128],
            [NONE, NONE, VEX_Vpsrlvd_xmm_xmm_xmmm128, VEX_Vpsrlvq_xmm_xmm_xmmm128],
        ],
        _ => [
            [NONE, VEX_Vpsraw_xmm_xmm_imm8, VEX_Vpsrad_xmm_xmm_imm8, NONE],
            [NONE, VEX_Vpsraw_xmm_xmm_xmmm128, VEX_Vpsrad_xmm_xmm_xmmm128, NONE],
            [NONE, NONE, VEX_Vpsravd_xmm_xmm_xmmm128, NONE],
        ],
    }
}

/// Makes lanes of `from` bytes into lanes of `to` bytes.
pub fn extension(from: u32, to: u32, signed: bool) -> Code {
    let row = match (from, to) {
        (1, 2) => [VEX_Vpmovzxbw_xmm_xmmm64, VEX_Vpmovsxbw_xmm_xmmm64],
        (1, 4) => [VEX_Vpmovzxbd_xmm_xmmm32, VEX_Vpmovsxbd_xmm_xmmm32],
        (1, _) => [VEX_Vpmovzxbq_xmm_xmmm16, VEX_Vpmovsxbq_xmm_xmmm16],
        (2, 4) => [VEX_Vpmovzxwd_xmm_xmmm64, VEX_Vpmovsxwd_xmm_xmmm64],
        (2, _) => [VEX_Vpmovzxwq_xmm_xmmm32, VEX_Vpmovsxwq_xmm_xmmm32],
        _ => [VEX_Vpmovzxdq_xmm_xmmm64, VEX_Vpmovsxdq_xmm_xmmm64],
    };
    row[usize::from(signed)]
}

pub const AND: Code = VEX_Vpand_xmm_xmm_xmmm128;
/// Of the complement of its first source.
pub const AND_NOT: Code = VEX_Vpandn_xmm_xmm_xmmm128;
pub const OR: Code = VEX_Vpor_xmm_xmm_xmmm128;
pub const XOR: Code = VEX_Vpxor_xmm_xmm_xmmm128;
pub const MULTIPLY_WORDS: Code = VEX_Vpmullw_xmm_xmm_xmmm128;
/// Copies of a whole register, which are dropped where they go nowhere.
pub const COPY_GENERAL: Code = Mov_r64_rm64;
pub const COPY_VECTOR: Code = VEX_Vmovaps_ymm_ymmm256;

pub use rows::*;

#[rustfmt::skip]
mod rows {
    use super::*;

    pub const ADD: ByWidth = [VEX_Vpaddb_xmm_xmm_xmmm128, VEX_Vpaddw_xmm_xmm_xmmm128, VEX_Vpaddd_xmm_xmm_xmmm128, VEX_Vpaddq_xmm_xmm_xmmm128];
    pub const SUBTRACT: ByWidth = [VEX_Vpsubb_xmm_xmm_xmmm128, VEX_Vpsubw_xmm_xmm_xmmm128, VEX_Vpsubd_xmm_xmm_xmmm128, VEX_Vpsubq_xmm_xmm_xmmm128];
    pub const ABSOLUTE: ByWidth = [VEX_Vpabsb_xmm_xmmm128, VEX_Vpabsw_xmm_xmmm128, VEX_Vpabsd_xmm_xmmm128, NONE];
    pub const EQUAL: ByWidth = [VEX_Vpcmpeqb_xmm_xmm_xmmm128, VEX_Vpcmpeqw_xmm_xmm_xmmm128, VEX_Vpcmpeqd_xmm_xmm_xmmm128, VEX_Vpcmpeqq_xmm_xmm_xmmm128];
    pub const GREATER: ByWidth = [VEX_Vpcmpgtb_xmm_xmm_xmmm128, VEX_Vpcmpgtw_xmm_xmm_xmmm128, VEX_Vpcmpgtd_xmm_xmm_xmmm128, VEX_Vpcmpgtq_xmm_xmm_xmmm128];
    pub const UNSIGNED_MINIMUM: ByWidth = [VEX_Vpminub_xmm_xmm_xmmm128, VEX_Vpminuw_xmm_xmm_xmmm128, VEX_Vpminud_xmm_xmm_xmmm128, NONE];
    pub const UNSIGNED_MAXIMUM: ByWidth = [VEX_Vpmaxub_xmm_xmm_xmmm128, VEX_Vpmaxuw_xmm_xmm_xmmm128, VEX_Vpmaxud_xmm_xmm_xmmm128, NONE];
    pub const BLEND: ByWidth = [VEX_Vpblendvb_xmm_xmm_xmmm128_xmm, VEX_Vpblendvb_xmm_xmm_xmmm128_xmm, VEX_Vblendvps_xmm_xmm_xmmm128_xmm, VEX_Vblendvpd_xmm_xmm_xmmm128_xmm];
    pub const BROADCAST: ByWidth = [VEX_Vpbroadcastb_xmm_xmmm8, VEX_Vpbroadcastw_xmm_xmmm16, VEX_Vpbroadcastd_xmm_xmmm32, VEX_Vpbroadcastq_xmm_xmmm64];
    pub const INSERT: ByWidth = [VEX_Vpinsrb_xmm_xmm_r32m8_imm8, VEX_Vpinsrw_xmm_xmm_r32m16_imm8, VEX_Vpinsrd_xmm_xmm_rm32_imm8, VEX_Vpinsrq_xmm_xmm_rm64_imm8];
    pub const EXTRACT: ByWidth = [VEX_Vpextrb_r32m8_xmm_imm8, VEX_Vpextrw_r32m16_xmm_imm8, VEX_Vpextrd_rm32_xmm_imm8, VEX_Vpextrq_rm64_xmm_imm8];
    pub const ZIP_LOW: ByWidth = [VEX_Vpunpcklbw_xmm_xmm_xmmm128, VEX_Vpunpcklwd_xmm_xmm_xmmm128, VEX_Vunpcklps_xmm_xmm_xmmm128, VEX_Vunpcklpd_xmm_xmm_xmmm128];
    pub const ZIP_HIGH: ByWidth = [VEX_Vpunpckhbw_xmm_xmm_xmmm128, VEX_Vpunpckhwd_xmm_xmm_xmmm128, VEX_Vunpckhps_xmm_xmm_xmmm128, VEX_Vunpckhpd_xmm_xmm_xmmm128];
    /// By the width of the result's lanes.
    pub const PACK_SIGNED: ByWidth = [VEX_Vpacksswb_xmm_xmm_xmmm128, VEX_Vpackssdw_xmm_xmm_xmmm128, NONE, NONE];
    pub const PACK_UNSIGNED: ByWidth = [VEX_Vpackuswb_xmm_xmm_xmmm128, VEX_Vpackusdw_xmm_xmm_xmmm128, NONE, NONE];

    pub const SQUARE_ROOT: [Code; 4] = [VEX_Vsqrtss_xmm_xmm_xmmm32, VEX_Vsqrtsd_xmm_xmm_xmmm64, VEX_Vsqrtps_xmm_xmmm128, VEX_Vsqrtpd_xmm_xmmm128];
    pub const ROUND: [Code; 4] = [VEX_Vroundss_xmm_xmm_xmmm32_imm8, VEX_Vroundsd_xmm_xmm_xmmm64_imm8, VEX_Vroundps_xmm_xmmm128_imm8, VEX_Vroundpd_xmm_xmmm128_imm8];
    pub const COMPARE: [Code; 4] = [VEX_Vcmpss_xmm_xmm_xmmm32_imm8, VEX_Vcmpsd_xmm_xmm_xmmm64_imm8, VEX_Vcmpps_xmm_xmm_xmmm128_imm8, VEX_Vcmppd_xmm_xmm_xmmm128_imm8];

    /// A general register to and from memory. Loads fill 32 bits at least.
    pub const ZERO_EXTEND: ByWidth = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64];
    pub const SIGN_EXTEND: ByWidth = [Movsx_r64_rm8, Movsx_r64_rm16, Movsxd_r64_rm32, Mov_r64_rm64];
    pub const STORE: ByWidth = [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64];
    pub const STORE_IMMEDIATE: ByWidth = [Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32, Mov_rm64_imm32];
    /// A vector register's low 4, 8, 16 or 32 bytes from and to memory.
    pub const LOAD_VECTOR: [Code; 4] = [VEX_Vmovss_xmm_m32, VEX_Vmovsd_xmm_m64, VEX_Vmovups_xmm_xmmm128, VEX_Vmovups_ymm_ymmm256];
    pub const STORE_VECTOR: [Code; 4] = [VEX_Vmovss_m32_xmm, VEX_Vmovsd_m64_xmm, VEX_Vmovups_xmmm128_xmm, VEX_Vmovups_ymmm256_ymm];
}

/// An operation on general registers: with a register or memory, with a byte, and with a 32-bit immediate.
pub type Forms = [Code; 3];

pub const COMPARE_INTEGERS: Forms = [Cmp_r32_rm32, Cmp_rm32_imm8, Cmp_rm32_imm32];
pub const MULTIPLY_INTEGERS: Forms = [Imul_r32_rm32, Imul_r32_rm32_imm8, Imul_r32_rm32_imm32];

/// The forms of an operation that replaces its first operand.
pub fn in_place(op: Binary) -> Option<Forms> {
    Some(match op {
        Binary::Add => [Add_r32_rm32, Add_rm32_imm8, Add_rm32_imm32],
        Binary::Sub => [Sub_r32_rm32, Sub_rm32_imm8, Sub_rm32_imm32],
        Binary::And => [And_r32_rm32, And_rm32_imm8, And_rm32_imm32],
        Binary::Or => [Or_r32_rm32, Or_rm32_imm8, Or_rm32_imm32],
        Binary::Xor => [Xor_r32_rm32, Xor_rm32_imm8, Xor_rm32_imm32],
        _ => return None,
    })
}

/// A shift of a general register by an immediate, and by another register.
pub fn integer_shift(op: Binary) -> [Code; 2] {
    match op {
        Binary::Shl => [Shl_rm32_imm8, VEX_Shlx_r32_rm32_r32],
        Binary::ShrUnsigned => [Shr_rm32_imm8, VEX_Shrx_r32_rm32_r32],
        _ => [Sar_rm32_imm8, VEX_Sarx_r32_rm32_r32],
    }
}

/// The immediate of a float comparison, and that for its arguments the other way round.
pub fn predicates(op: Compare) -> [u8; 2] {
    match op {
        Compare::Eq => [0, 0],
        Compare::Ne => [4, 4],
        Compare::Lt | Compare::LtUnsigned => [1, 14],
        Compare::Le | Compare::LeUnsigned => [2, 13],
    }
}

pub const TOWARD_ZERO: u8 = 11;

/// The immediate of a rounding instruction.
pub fn rounding(op: Unary) -> Option<u8> {
    match op {
        Unary::Floor => Some(9),
        Unary::Ceil => Some(10),
        Unary::Trunc => Some(TOWARD_ZERO),
        _ => None,
    }
}

/// A state of the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    Below,
    AboveOrEqual,
    BelowOrEqual,
    Above,
}

pub struct ConditionRow {
    pub negated: Condition,
    /// What holds when the same operands are compared the other way round.
    pub mirrored: Condition,
    pub set: Code,
    pub conditional_move: Code,
    /// Short, then near.
    pub jumps: [Code; 2],
}

impl Condition {
    pub fn of(op: Compare) -> Condition {
        match op {
            Compare::Eq => Condition::Equal,
            Compare::Ne => Condition::NotEqual,
            Compare::Lt => Condition::Less,
            Compare::Le => Condition::LessOrEqual,
            Compare::LtUnsigned => Condition::Below,
            Compare::LeUnsigned => Condition::BelowOrEqual,
        }
    }

    pub fn row(self) -> ConditionRow {
        use Condition::*;
        let (negated, mirrored, set, conditional_move, jumps) = match self {
            Equal => (NotEqual, Equal, Sete_rm8, Cmove_r32_rm32, [Je_rel8_64, Je_rel32_64]),
            NotEqual => (Equal, NotEqual, Setne_rm8, Cmovne_r32_rm32, [Jne_rel8_64, Jne_rel32_64]),
            Less => (GreaterOrEqual, Greater, Setl_rm8, Cmovl_r32_rm32, [Jl_rel8_64, Jl_rel32_64]),
            GreaterOrEqual => (Less, LessOrEqual, Setge_rm8, Cmovge_r32_rm32, [Jge_rel8_64, Jge_rel32_64]),
            LessOrEqual => (Greater, GreaterOrEqual, Setle_rm8, Cmovle_r32_rm32, [Jle_rel8_64, Jle_rel32_64]),
            Greater => (LessOrEqual, Less, Setg_rm8, Cmovg_r32_rm32, [Jg_rel8_64, Jg_rel32_64]),
            Below => (AboveOrEqual, Above, Setb_rm8, Cmovb_r32_rm32, [Jb_rel8_64, Jb_rel32_64]),
            AboveOrEqual => (Below, BelowOrEqual, Setae_rm8, Cmovae_r32_rm32, [Jae_rel8_64, Jae_rel32_64]),
            BelowOrEqual => (Above, AboveOrEqual, Setbe_rm8, Cmovbe_r32_rm32, [Jbe_rel8_64, Jbe_rel32_64]),
            Above => (BelowOrEqual, Below, Seta_rm8, Cmova_r32_rm32, [Ja_rel8_64, Ja_rel32_64]),
        };
        ConditionRow { negated, mirrored, set, conditional_move, jumps }
    }
}
