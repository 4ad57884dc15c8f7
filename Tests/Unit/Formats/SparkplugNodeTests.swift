import JSON
import Protobuf
import Signals
import Testing
import Text
import Time

@testable import Formats

private final class EdgeNode: DeviceMemory {
    private var notes: [UserID: JSONValue] = [:]
    private var mapping = Mapping()
    private var context = FormatContext()

    init(lat: String = "y", lon: String = "x") {
        mapping.fields = [.lat: FieldPath(lat), .lon: FieldPath(lon)].compactMapValues { $0 }
        context.mayAskForBirths = true
        context.now = Timestamp(milliseconds: 1_800_000_000_000)
    }

    subscript(noteOn user: UserID) -> JSONValue? {
        get { notes[user] }
        set { notes[user] = newValue }
    }

    func lastPosition(of user: UserID, in context: FormatContext) -> Position? { nil }

    @discardableResult
    func send(_ type: String, _ payload: Bytes) throws -> [Reading] {
        context.topic = "spBv1.0/g/\(type)/n"
        let document = try Format.sparkplug.parse(payload, limits: AppLimits())
        return Format.sparkplug.read(document, context: context, mapping: mapping, memory: self)
    }

    @discardableResult
    func send(_ type: String, seq: Int, _ metrics: String) throws -> [Reading] {
        try send(type, Bytes(#"{"seq":\#(seq),"metrics":[\#(metrics)]}"#))
    }
}

extension [Reading] {
    fileprivate var places: [String] { compactMap(\.signal?.position?.text) }
    fileprivate var hasCommand: Bool { contains { if case .command = $0 { true } else { false } } }
}

@Suite struct SparkplugNodeTests {
    private let birth = #"{"name":"bdSeq","value":9},{"name":"y","alias":1,"value":1},{"name":"x","alias":2,"value":2}"#
    private let data = #"{"alias":1,"value":3},{"alias":2,"value":4}"#

    @Test("After a break in seq, no alias and no bdSeq is trusted")
    func missedBirth() throws {
        let node = EdgeNode()
        try node.send("NBIRTH", seq: 255, birth)
        #expect(try node.send("NDATA", seq: 0, data).places == ["3,4"])
        let afterBreak = try node.send("NDATA", seq: 7, data)
        #expect(afterBreak.places.isEmpty && afterBreak.hasCommand)
        #expect(try node.send("NDATA", seq: 8, data).places.isEmpty)
        let death = try node.send("NDEATH", seq: 0, #"{"name":"bdSeq","value":0}"#)
        #expect(death.map(\.signal?.body) == [.presence(online: false)])
    }

    @Test("A birth that was refused is not asked for again")
    func refusedBirth() throws {
        let node = EdgeNode()
        Format.sparkplug.habits.noteUnreadable("spBv1.0/g/NBIRTH/n", node)
        #expect(try !node.send("NDATA", seq: 1, data).hasCommand)
        try node.send("NBIRTH", seq: 0, birth)
        #expect(try node.send("NDATA", seq: 5, data).hasCommand)
    }

    @Test("A cleared topic is no birth")
    func clearedTopic() throws {
        let node = EdgeNode()
        try node.send("NBIRTH", seq: 0, birth)
        #expect(try node.send("NBIRTH", []) == [.skipped("a retained message was cleared")])
        #expect(try node.send("NDATA", seq: 1, data).places == ["3,4"])
    }

    @Test("A birth may be larger than a signal")
    func largeBirth() throws {
        let padding = #",{"name":"\#(String(repeating: "a", count: 74_000))"}"#
        #expect(try EdgeNode().send("NBIRTH", seq: 0, birth + padding).places == ["1,2"])
    }

    @Test("A template's members are named by path, also under its alias")
    func template() throws {
        func payload(_ head: [ProtobufField], lat: UInt64) -> Bytes {
            func nested(_ number: UInt32, _ fields: [ProtobufField]) -> ProtobufField {
                ProtobufField(number, .bytes(ProtobufField.encode(fields)[...]))
            }
            let members = ["y", "x"].map { nested(2, [.init(1, .bytes(Bytes($0)[...])), .init(10, .varint(lat))]) }
            return ProtobufField.encode([nested(2, head + [nested(18, members)])])
        }
        let node = EdgeNode(lat: "GPS/y", lon: "GPS/x")
        let alias = ProtobufField(2, .varint(7))
        #expect(
            try node.send("NBIRTH", payload([.init(1, .bytes(Bytes("GPS")[...])), alias], lat: 1)).places == ["1,1"])
        #expect(try node.send("NDATA", payload([alias], lat: 2)).places == ["2,2"])
    }

    @Test("Each stored fix has its own time")
    func buffer() throws {
        let node = EdgeNode()
        try node.send("NBIRTH", seq: 0, birth)
        let stored = [(1, 0, 10), (1, 1, 11), (2, 0, 20), (2, 2, 22)].map { alias, second, value in
            #"{"alias":\#(alias),"timestamp":180000000\#(second)000,"is_historical":true,"value":\#(value)}"#
        }
        let readings = try node.send("NDATA", seq: 1, stored.joined(separator: ","))
        #expect(readings.places == ["10,20", "11,20", "11,22"])
        #expect(readings.compactMap(\.signal?.time?.seconds) == [1_800_000_000, 1_800_000_001, 1_800_000_002])
    }
}
