/// SplitMix64: the same seed gives the same test on every machine.
struct SeededGenerator: RandomNumberGenerator {
    private var state: UInt64

    init(seed: Int) { state = UInt64(seed) }

    mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        var mixed = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
        mixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
        return mixed ^ mixed >> 31
    }

    mutating func number(_ range: ClosedRange<Int>) -> Int { Int.random(in: range, using: &self) }

    mutating func chance(_ probability: Double) -> Bool { Double.random(in: 0..<1, using: &self) < probability }

    mutating func pick<Element>(_ elements: [Element]) -> Element { elements[number(0...elements.count - 1)] }

    /// Text made of the characters that codecs get wrong.
    mutating func awkwardText(length: ClosedRange<Int> = 1...8) -> String {
        let pieces = ["a", "Z", "7", " ", "/", "+", "#", "%", "%2F", "%3A", ":", ",", "\"", "\\", "\n", "\0", "@", "~"]
        let unicode = ["é", "e\u{301}", "\u{301}", "\u{85}", "\u{2028}", "\u{FFFF}", "🎉", "👍🏽"]
        return (0..<number(length)).map { _ in pick(pieces + unicode) }.joined()
    }
}
