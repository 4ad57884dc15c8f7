import FoundationEssentials
import JSON
import Testing
import Text

extension SeededGenerator {
    mutating func jsonDocument(depth: Int = 3) -> JSONValue {
        switch number(0...(depth > 0 ? 5 : 3)) {
        case 0: pick([.null, .bool(true), .bool(false)])
        case 1:
            pick(["0", "-0", "1.50", "-12e+3", "1E-7", "12345678901234567890"].compactMap(JSONNumber.init(digits:)))
                .json
        case 2, 3: .string(awkwardText(length: 0...5))
        case 4: .array((0..<number(0...3)).map { _ in jsonDocument(depth: depth - 1) })
        default:
            JSONObject(
                fields: (0..<number(0...3)).map { .init("\($0)" + awkwardText(), jsonDocument(depth: depth - 1)) }
            ).json
        }
    }
}

/// Whatever Foundation's parser makes of a document, with every string and number decoded.
private enum SecondOpinion: Decodable, Equatable {
    case null
    case bool(Bool)
    case number(Double)
    case string(Bytes)
    case array([SecondOpinion])
    case object([String: SecondOpinion])

    init(from decoder: any Decoder) throws {
        let value = try decoder.singleValueContainer()
        if value.decodeNil() {
            self = .null
        } else if let flag = try? value.decode(Bool.self) {
            self = .bool(flag)
        } else if let text = try? value.decode(String.self) {
            self = .string(Bytes(text))
        } else if let items = try? value.decode([SecondOpinion].self) {
            self = .array(items)
        } else if let fields = try? value.decode([String: SecondOpinion].self) {
            self = .object(fields)
        } else {
            self = .number(try value.decode(Double.self))
        }
    }

    init(_ value: JSONValue) {
        switch value {
        case .null: self = .null
        case .bool(let flag): self = .bool(flag)
        case .number(let number): self = .number(number.value)
        case .string(let text): self = .string(Bytes(text))
        case .array(let items): self = .array(items.map(Self.init))
        case .object(let object):
            self = .object(Dictionary(object.fields.map { ($0.key, Self($0.value)) }) { first, _ in first })
        }
    }
}

@Suite struct JSONTests {
    @Test("Any document survives being written and read, as UTF-8 or as ASCII")
    func roundTrip() throws {
        var random = SeededGenerator(seed: 1)
        for _ in 0..<500 {
            let value = random.jsonDocument()
            let ascii = value.encoded(asciiOnly: true)
            #expect(ascii.allSatisfy { $0 < 0x80 })
            #expect(try JSONValue(parsing: ascii).encoded() == value.encoded())
            #expect(try JSONValue(parsing: value.encoded()).encoded() == value.encoded())
        }
    }

    @Test("The scanner and Foundation agree on documents that have been damaged")
    func secondParser() throws {
        var random = SeededGenerator(seed: 2)
        var (accepted, refused) = (0, 0)
        for _ in 0..<3000 {
            var bytes = random.jsonDocument().encoded()
            let place = random.number(0...bytes.count - 1)
            let patch = Bytes(random.pick(["", "", " ", "\"", ",", ":", "]", "}", "[", "0", ".", "-", "\\", "x"]))
            bytes.replaceSubrange(place..<place + random.number(0...1), with: patch)
            let ours = (try? JSONValue(parsing: bytes)).map(SecondOpinion.init)
            let theirs = try? JSONDecoder().decode(SecondOpinion.self, from: Data(bytes))
            let text = String(decoding: bytes, as: UTF8.self)
            // Foundation lets a comma stand before a closing bracket, and refuses numbers beyond a double.
            if ours == nil, text.contains(/, ?[\]}]/) { continue }
            if theirs == nil, text.contains(/[eE][-+]?\d{3}/) { continue }
            #expect(ours == theirs, "\(text)")
            if ours == nil { refused += 1 } else { accepted += 1 }
        }
        #expect(accepted > 500 && refused > 500)
    }

    @Test(
        "What RFC 8259 forbids is refused",
        arguments: [
            "", "01", "1.", "+1", ".5", "1e", "nan", "tru", "[1,]", "{\"a\":1,}", "{a:1}", "'a'", "\"\t\"", "\"\\x\"",
            "\"\\u12\"", "1 2", "1\0",
        ])
    func malformed(text: String) { #expect(throws: JSONError.self) { try JSONValue(parsing: text) } }

    @Test("A number's value is the double nearest to its digits")
    func values() throws {
        var random = SeededGenerator(seed: 9)
        for _ in 0..<5000 {
            let fraction = String(random.number(0...Int.max)).prefix(random.number(1...15))
            let digits = "\(random.pick(["", "-"]))\(random.number(0...999)).\(fraction)\(random.pick(["", "", "e-2"]))"
            #expect(try #require(JSONNumber(digits: digits)).value == Double(digits))
        }
    }

    @Test("Nesting stops at the limit")
    func depth() throws {
        func nested(_ depth: Int) -> String {
            String(repeating: "[", count: depth) + String(repeating: "]", count: depth)
        }
        #expect(try JSONValue(parsing: nested(32)).text == nested(32))
        #expect(throws: JSONError.tooDeep(limit: 32)) { try JSONValue(parsing: nested(100_000)) }
    }

    @Test("Half a surrogate pair becomes the replacement character, and takes nothing with it")
    func surrogates() throws {
        #expect(try JSONValue(parsing: #""\ud83c\udf89 \ud83c\u0041 \udf89""#) == .string("🎉 \u{FFFD}A \u{FFFD}"))
    }
}
