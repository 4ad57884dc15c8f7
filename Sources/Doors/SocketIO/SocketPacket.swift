import EngineIO
import Text

/// `<type>[<attachments>-][<namespace>,][<ack id>][<JSON>]`, the content of one Engine.IO message.
struct SocketPacket: Equatable {
    enum Kind: UInt8, CaseIterable {
        case connect = 0x30
        case disconnect, event, ack, connectError
    }

    static let mainNamespace = "/"
    /// JavaScript counts exactly up to 2^53.
    private static let longestAckID = 15
    /// An event and an acknowledgement that have attachments are types 5 and 6.
    private static let binaryOffset: UInt8 = 3

    var kind: Kind
    /// How many binary messages follow. Only an event or an acknowledgement has any.
    var attachmentCount = 0
    var namespace = mainNamespace
    var ackID: Int?
    /// Unparsed, so that one that is too large can be refused without being read.
    var json = Bytes()

    var encoded: Bytes {
        var text =
            attachmentCount == 0 ? [kind.rawValue] : [kind.rawValue + Self.binaryOffset] + "\(attachmentCount)-".utf8
        if namespace != Self.mainNamespace { text.append(namespace + ",") }
        if let ackID { text.append(String(ackID)) }
        return text + json
    }
}

extension SocketPacket {
    init(parsing text: Bytes) throws(SessionEnd) {
        var rest = text[...]
        guard let type = rest.popFirst() else { throw .violation("a Socket.IO packet is empty") }
        let isBinary = type == "5" || type == "6"
        guard let kind = Kind(rawValue: isBinary ? type - Self.binaryOffset : type) else {
            throw .violation("a Socket.IO packet has an unknown type")
        }
        self.init(kind: kind)

        if isBinary {
            let digits = rest.prefix(while: \.isDigit)
            rest = rest.dropFirst(digits.count)
            guard let count = Int(String(decoding: digits, as: UTF8.self)), rest.popFirst() == UInt8(ascii: "-") else {
                throw .violation("a binary packet does not count its attachments")
            }
            attachmentCount = count
        }
        if rest.starts(with: Self.mainNamespace.utf8) {
            let name = rest.prefix { $0 != "," }
            namespace = String(decoding: name, as: UTF8.self)
            rest = rest.dropFirst(name.count + 1)
        }
        let digits = rest.prefix(while: \.isDigit)
        guard digits.count <= Self.longestAckID else { throw .violation("an acknowledgement id is too long") }
        ackID = Int(String(decoding: digits, as: UTF8.self))
        json = Bytes(rest.dropFirst(digits.count))
    }
}
