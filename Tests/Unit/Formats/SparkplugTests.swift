import JSON
import Protobuf
import Signals
import Testing
import Text

@testable import Formats

@Suite struct SparkplugTests {
    @Test("A metric may be only an alias and a value")
    func alias() throws {
        let document = try SparkplugPayload.parse(
            [0x12, 0x04, 0x10, 0x07, 0x70, 0x01, 0x18, 0x04], limits: AppLimits())
        #expect(document.text == #"{"metrics":[{"alias":7,"value":true}],"seq":4}"#)
    }

    @Test(
        "A signed value is cut to its width, however it was extended",
        arguments: [
            ("253", 1, "-3"), ("4294967293", 1, "-3"), ("4294967293", 3, "-3"), ("18446744073709551613", 4, "-3"),
            ("253", 2, "253"), ("253", 5, "253"),
        ])
    func signed(digits: String, datatype: Int, value: String) throws {
        #expect(SparkplugPayload.value(try JSONValue(parsing: digits), ofType: datatype).text == value)
    }

    @Test("Fields survive being written and read, and a message that is cut short is none")
    func roundTrip() {
        var random = SeededGenerator(seed: 14)
        for _ in 0..<500 {
            let fields = (0...random.number(0...5)).map { _ in
                let values: [ProtobufField.Value] = [
                    .varint(random.next() >> random.number(0...63)), .fixed32(UInt32(random.next() >> 32)),
                    .fixed64(random.next()), .bytes(Bytes(random.awkwardText(length: 0...80))[...]),
                ]
                return ProtobufField(UInt32(random.number(1...3000)), random.pick(values))
            }
            let bytes = ProtobufField.encode(fields)
            #expect(ProtobufField.decode(bytes[...]) == fields)
            #expect(ProtobufField.decode(bytes.dropLast()) == nil)
        }
    }
}
