package javafloat

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// Java writes the digits of a number's exact value until the rest lies within a margin of half a last bit,
// below or above. That is the shortest text, but for these habits:
//
//   - At a power of two the narrower margin below also holds above.
//   - A text that lies exactly on the margin does not count, except above a number too long for a machine word.
//   - A number in scientific notation gets at least two digits.
//   - It starts from an estimate of the exponent that may be one too high.
//   - Where the numbers fit in 32 or 64 bits it uses signed words, and the test for the margin above can wrap.

// power is the number 5^fives × 2^twos.
type power struct{ fives, twos int }

// ratio states a number and its margin in whole numbers: odd × value / unit, and margin / unit.
type ratio struct {
	odd                 uint64
	value, margin, unit power
}

func (d *decimal) setFraction(b binary, f float64, bitSize int) {
	exponent := estimateExponent(b)
	r := scale(b, exponent)
	switch width := r.width(); {
	case b.odd != 1 && !b.subnormal && !mayWrap(width) && !b.mayEndOnMargin(exponent, bitSize):
		d.setShortest(f, bitSize)
	case width < 32:
		generateInWords[int32](d, exponent, r)
	case width < 64:
		generateInWords[int64](d, exponent, r)
	default:
		d.generate(exponent, inBigInts(r))
	}
}

// mayWrap reports whether a word is too full for the rest and its margin, which come to less than six times the width.
func mayWrap(width int) bool { return width < 64 && width%32 > 28 }

// mayEndOnMargin reports whether a short text could lie exactly on a margin.
// That takes a whole number, with a margin that ends in as many zeros as the text leaves out.
func (b binary) mayEndOnMargin(exponent, bitSize int) bool {
	const mostFives = 23 // in a mantissa
	zeros := exponent - 17
	if bitSize == 32 {
		zeros = exponent - 9
	}
	if b.shift < 0 || zeros > mostFives {
		return false
	}
	doubled, fives := b.odd<<(b.shift-b.ulp+1), power{fives: zeros}.word()
	return (doubled-1)%fives == 0 || (doubled+1)%fives == 0
}

// estimateExponent follows the tangent of log10 at 1.5. The conversions keep the products from being fused.
func estimateExponent(b binary) int {
	mantissa := float64(b.odd) / float64(uint64(1)<<(b.top-b.shift))
	return int(math.Floor(float64((mantissa-1.5)*0.289529654) + 0.176091259 + float64(float64(b.top)*0.301029995663981)))
}

// scale divides b by 10^exponent.
func scale(b binary, exponent int) ratio {
	margin := b.ulp - 1
	if b.odd == 1 {
		margin--
	}
	common, up := min(margin, exponent), max(-exponent, 0)
	return ratio{
		odd:    b.odd,
		value:  power{up, b.shift - common},
		margin: power{up, margin - common},
		unit:   power{max(exponent, 0), exponent - common},
	}
}

// width is Java's reckoning of the bits that the ratio needs.
func (r ratio) width() int {
	return max(bits.Len64(r.odd)+r.value.width(), power{r.unit.fives + 1, r.unit.twos + 1}.width())
}

func (p power) width() int {
	if p.fives == 0 {
		return p.twos
	}
	return p.twos + int(float64(p.fives)*(math.Ln10/math.Ln2-1)) + 1
}

func (p power) word() uint64 {
	n := uint64(1) << p.twos
	for range p.fives {
		n *= 5
	}
	return n
}

func (p power) big() *big.Int {
	n := big.NewInt(5)
	return n.Lsh(n.Exp(n, big.NewInt(int64(p.fives)), nil), uint(p.twos))
}

// A step is one digit, and how the rest of the number lies.
type step struct {
	digit      byte
	down, up   bool // the text may end here, as it is or rounded up
	pastMiddle int  // the sign of the rest minus half a unit
}

func generateInWords[W int32 | int64](d *decimal, exponent int, r ratio) {
	rest, margin, unit := W(r.odd*r.value.word()), W(r.margin.word()), W(r.unit.word())
	d.generate(exponent, func() step {
		digit := rest / unit
		rest, margin = rest%unit*10, margin*10
		return step{
			digit:      byte(digit),
			down:       margin <= 0 || rest < margin,
			up:         margin <= 0 || rest+margin > 10*unit,
			pastMiddle: cmp.Compare(rest, 5*unit),
		}
	})
}

func inBigInts(r ratio) func() step {
	rest, margin, unit := r.value.big(), r.margin.big(), r.unit.big()
	rest.Mul(rest, new(big.Int).SetUint64(r.odd))
	ten, digit, above := big.NewInt(10), new(big.Int), new(big.Int)
	return func() step {
		digit.QuoRem(rest, unit, rest)
		above.Sub(unit, rest)
		s := step{byte(digit.Uint64()), rest.Cmp(margin) < 0, above.Cmp(margin) <= 0, rest.Cmp(above)}
		rest.Mul(rest, ten)
		margin.Mul(margin, ten)
		return s
	}
}

func (d *decimal) generate(exponent int, next func() step) {
	s := next()
	if s.digit == 0 && !s.up {
		exponent--
	} else {
		d.push(s.digit)
	}
	if exponent < -3 || exponent >= 8 {
		s.down, s.up = false, false
	}
	for !s.down && !s.up {
		s = next()
		d.push(s.digit)
	}
	d.exponent = exponent
	if s.up && (!s.down || s.pastMiddle > 0 || s.pastMiddle == 0 && s.digit%2 == 1) {
		d.roundUp()
	}
}

func (d *decimal) push(digit byte) {
	d.digits[d.count] = '0' + digit
	d.count++
}

func (d *decimal) roundUp() {
	for i := d.count - 1; i >= 0; i-- {
		if d.digits[i] < '9' {
			d.digits[i]++
			return
		}
		d.digits[i] = '0'
	}
	d.digits[0] = '1'
	d.exponent++
}
