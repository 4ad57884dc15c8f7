import JSON
import Signals
import Text

/// What follows an event's name, or makes up an acknowledgement.
package struct Arguments: Equatable {
    /// Where there are attachments, `{"_placeholder":true,"num":0}` stands for the first, at any depth.
    package let values: [JSONValue]
    package let attachments: [Bytes]

    package init(_ values: [JSONValue]) {
        self.values = values
        attachments = []
    }

    init(attachment: Bytes) {
        values = [(["_placeholder": true, "num": 0] as JSONObject).json]
        attachments = [attachment]
    }

    /// In bytes, as it would be sent on.
    var size: Int { values.reduce(0) { $0 + $1.encoded().count } + attachments.reduce(0) { $0 + $1.count } }

    /// Refuses what would make each client that hears it drop its connection.
    init(_ values: [JSONValue], attachments: [Bytes]) throws(Refusal) {
        guard attachments.count <= PacketAssembler.mostAttachments else { throw PacketAssembler.tooManyAttachments }
        guard attachments.isEmpty || values.allSatisfy({ $0.placeholders(areWithin: attachments.indices) }) else {
            throw Refusal("a placeholder stands for no attachment")
        }
        self.values = values
        self.attachments = attachments
    }
}

extension JSONValue {
    fileprivate func placeholders(areWithin range: Range<Int>) -> Bool {
        switch self {
        case .null, .bool, .number, .string: true
        case .array(let items): items.allSatisfy { $0.placeholders(areWithin: range) }
        case .object(let object) where object["_placeholder"] != nil:
            object["_placeholder"] == .bool(true) && object["num"]?.number?.integer.map(range.contains) == true
        case .object(let object): object.fields.allSatisfy { $0.value.placeholders(areWithin: range) }
        }
    }
}
