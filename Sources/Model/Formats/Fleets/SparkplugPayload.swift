import JSON
import Protobuf
import Signals
import Text

/// Sparkplug B's protobuf, as JSON with the same names: `{"timestamp","metrics":[{"name","alias","datatype","value"}]}`.
enum SparkplugPayload {
    private static let malformed = Refusal("this is not Sparkplug B's protobuf")
    private static let deepestTemplate = 8

    /// That JSON is read too, so that a message can be typed.
    static func parse(_ payload: Bytes, limits: AppLimits) throws(Refusal) -> JSONValue {
        guard !payload.isEmpty else { return .string("") }
        // A birth lists every metric of a node, so it may be as large as anything that a connection reads whole.
        let limits = limits.withEnvelope
        guard payload.count <= limits.payloadSize else {
            throw Refusal(
                "the payload is larger than \(limits.payloadSize) bytes; raise limits.payload_size", cause: .tooLarge)
        }
        guard payload.first != UInt8(ascii: "{") else { return try JSONValue(devicePayload: payload, limits: limits) }
        guard let fields = ProtobufField.decode(payload[...]) else { throw malformed }
        var timestamp: JSONNumber?
        var sequence: JSONNumber?
        var metrics: [JSONValue] = []
        for field in fields {
            switch (field.number, field.value) {
            case (1, .varint(let time)): timestamp = number(time)
            case (2, .bytes(let bytes)): metrics.append(try metric(bytes).json)
            case (3, .varint(let count)): sequence = number(count)
            case (4, .bytes(let uuid)) where uuid.elementsEqual("SPBV1.0_COMPRESSED".utf8):
                throw Refusal("it is compressed; turn compression off at the edge node")
            default: break
            }
        }
        return .object(["timestamp": timestamp, "metrics": metrics, "seq": sequence])
    }

    /// A signed value comes as its two's complement, of its own width or of a larger one.
    static func value(_ value: JSONValue, ofType datatype: Int?) -> JSONValue {
        guard let datatype, (1...4).contains(datatype), let bits = value.number.flatMap({ UInt64($0.digits) }) else {
            return value
        }
        let spare = 64 - 8 << (datatype - 1)
        return Int(Int64(bitPattern: bits << spare) >> spare).json
    }

    static func rebirthCommand(atMilliseconds time: Int) -> Bytes {
        let boolean: UInt64 = 11
        let metric = ProtobufField.encode([
            ProtobufField(1, .bytes(Bytes("Node Control/Rebirth")[...])), ProtobufField(3, .varint(UInt64(time))),
            ProtobufField(4, .varint(boolean)), ProtobufField(14, .varint(1)),
        ])
        return ProtobufField.encode([ProtobufField(1, .varint(UInt64(time))), ProtobufField(2, .bytes(metric[...]))])
    }

    private static func metric(_ bytes: ArraySlice<UInt8>, depth: Int = 0) throws(Refusal) -> JSONObject {
        guard let fields = ProtobufField.decode(bytes) else { throw malformed }
        var metric = JSONObject()
        for field in fields {
            switch (field.number, field.value) {
            case (1, .bytes(let name)): metric.add("name", Bytes(name).text)
            case (2, .varint(let alias)): metric.add("alias", number(alias))
            case (3, .varint(let time)): metric.add("timestamp", number(time))
            case (4, .varint(let datatype)): metric.add("datatype", number(datatype))
            case (5, .varint(let flag)): metric.add("is_historical", flag != 0)
            case (7, .varint(let flag)): metric.add("is_null", flag != 0)
            case (10...11, .varint(let whole)): metric.add("value", number(whole))
            case (12, .fixed32(let bits)):
                // By its own shortest digits, or 52.1 would become 52.099998474121094.
                metric.add("value", Double(Float(bitPattern: bits).description).flatMap { JSONNumber($0) })
            case (13, .fixed64(let bits)): metric.add("value", JSONNumber(Double(bitPattern: bits)))
            case (14, .varint(let flag)): metric.add("value", flag != 0)
            case (15, .bytes(let text)): metric.add("value", Bytes(text).text)
            case (18, .bytes(let template)) where depth < deepestTemplate:
                metric.add("metrics", try members(ofTemplate: template, depth: depth + 1))
            default: break
            }
        }
        return metric
    }

    /// A definition has none, since its values are only defaults.
    private static func members(ofTemplate bytes: ArraySlice<UInt8>, depth: Int) throws(Refusal) -> [JSONValue] {
        guard let fields = ProtobufField.decode(bytes) else { throw malformed }
        var members: [JSONValue] = []
        for field in fields {
            switch (field.number, field.value) {
            case (2, .bytes(let member)): members.append(try metric(member, depth: depth).json)
            case (5, .varint(let isDefinition)) where isDefinition != 0: return []
            default: break
            }
        }
        return members
    }

    private static func number(_ whole: UInt64) -> JSONNumber? {
        Int(exactly: whole).map { JSONNumber($0) } ?? JSONNumber(digits: String(whole))
    }
}
