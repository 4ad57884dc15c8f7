import Crypto
import JSON
import Signals
import Text

// An event's arguments as an MQTT payload. One argument is the payload itself, wherever that reads back the same.
// All else goes in an envelope: `{"_arguments":[…],"_attachments":["<base64>",…]}`.
extension Arguments {
    init(payload: Bytes, limits: AppLimits) throws(Refusal) {
        guard let text = payload.text else {
            self.init(attachment: payload)
            return
        }
        // The envelope is one level deeper than the event that it was made from.
        let depth = limits.jsonDepth + (text.begins(with: #"{"_arguments""#) ? 1 : 0)
        let value: JSONValue
        do {
            value = try JSONValue(parsing: payload, maxDepth: depth)
        } catch {
            switch error {
            case .tooDeep: throw Refusal(JSONError.tooDeep(limit: limits.jsonDepth).description)
            case .malformed: value = .string(text)
            }
        }
        if value["_arguments"] == nil {
            self.init(payload.isEmpty ? [] : [value])
        } else {
            try self.init(envelope: value)
        }
    }

    func payload(limits: AppLimits) throws(Refusal) -> Bytes {
        let payload = bareForms.first { (try? Arguments(payload: $0, limits: limits)) == self } ?? envelope.encoded()
        // An envelope leaves room for base64, but not for every escape.
        try limits.withEnvelope.check(size: payload.count, of: "the payload, once it is escaped,")
        return payload
    }

    /// The plainest first.
    private var bareForms: [Bytes] {
        guard values.count <= 1, attachments.isEmpty else { return attachments.count == 1 ? attachments : [] }
        guard let value = values.first else { return [[]] }
        return value.string.map { [Bytes($0), value.encoded()] } ?? [value.encoded()]
    }

    private var envelope: JSONObject {
        ["_arguments": values, "_attachments": attachments.isEmpty ? nil : attachments.map(\.base64)]
    }

    private init(envelope: JSONValue) throws(Refusal) {
        guard let values = envelope["_arguments"]?.array else { throw Refusal("_arguments is not an array") }
        let texts = (envelope["_attachments"] ?? .array([])).array
        guard let attachments = texts?.compactMap({ $0.string.flatMap(Bytes.init(base64:)) }),
            attachments.count == texts?.count
        else { throw Refusal("_attachments is not an array of base64 strings") }
        try self.init(values, attachments: attachments)
    }
}
