import Formats
import JSON
import Protobuf
import Signals
import Text
import Time

private final class Memory: DeviceMemory {
    private var notes: [UserID: JSONValue] = [:]

    subscript(noteOn user: UserID) -> JSONValue? {
        get { notes[user] }
        set { notes[user] = newValue }
    }

    func lastPosition(of user: UserID, in context: FormatContext) -> Position? { nil }
}

/// As each message of a node's life in turn, so that what a birth notes is used.
@Sendable func readAsSparkplug(_ bytes: Bytes) {
    if let fields = ProtobufField.decode(bytes[...]) {
        expect(ProtobufField.decode(ProtobufField.encode(fields)[...]), is: fields)
    }
    guard let format = Format(rawValue: "sparkplug"), let document = try? format.parse(bytes, limits: AppLimits())
    else { return }
    var (mapping, context) = (Mapping(), FormatContext())
    mapping.fields = [.lat: FieldPath("y"), .lon: FieldPath("x"), .value: FieldPath("b")].compactMapValues { $0 }
    context.mayAskForBirths = true
    context.now = Timestamp(milliseconds: 1_800_000_000_000)
    let memory = Memory()
    for topic in ["NDATA/n", "NBIRTH/n", "DBIRTH/n/d", "DDATA/n/d", "DDEATH/n/d", "NDEATH/n"] {
        context.topic = "spBv1.0/g/" + topic
        format.read(document, context: context, mapping: mapping, memory: memory).compactMap(\.signal).forEach(
            expectToSurviveTheBroker)
    }
}

extension Seeds {
    static var sparkplug: [Bytes] {
        func metric(_ name: String, type: UInt64, _ value: ProtobufField) -> ProtobufField {
            let fields = [.init(1, .bytes(Bytes(name)[...])), .init(2, .varint(type)), .init(4, .varint(type)), value]
            return ProtobufField(2, .bytes(ProtobufField.encode(fields)[...]))
        }
        let birth = [
            ProtobufField(1, .varint(1_800_000_000_000)), metric("bdSeq", type: 4, .init(11, .varint(7))),
            metric("y", type: 9, .init(12, .fixed32(Float(52.1).bitPattern))),
            metric("x", type: 1, .init(10, .varint(253))), metric("b", type: 11, .init(14, .varint(1))),
        ]
        return [ProtobufField.encode(birth), [0x12, 0x04, 0x10, 0x07, 0x70, 0x01, 0x18, 0x04]]
    }
}
