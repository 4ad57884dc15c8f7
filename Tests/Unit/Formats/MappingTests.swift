import Formats
import JSON
import Signals
import Testing
import Text

@Suite struct MappingTests {
    @Test(
        "A scale without a path finds its field under any spelling, also inside the value, and loses no other",
        arguments: [
            ("$", #"{"lat":52.5,"lon":4500000,"speed":36,"name":"A"}"#, 1.0),
            ("$", #"{"latitude":52500000,"longitude":4500000,"speed":36,"name":"A"}"#, 1e-6),
            ("gps", #"{"gps":{"lat":52500000,"lon":4500000,"speed":36,"name":"A"}}"#, 1e-6),
        ])
    func scales(path: String, payload: String, latitudeScale: Double) throws {
        var mapping = Mapping()
        mapping.fields[.value] = FieldPath(path)
        mapping.scales = [.lon: 1e-6, .speed: 0.27778]
        if latitudeScale != 1 { mapping.scales[.lat] = latitudeScale }
        let signal = try mapping.read(JSONValue(parsing: payload), as: .location, user: .anonymous).signal
        #expect(signal?.position?.text == "52.5,4.5")
        #expect(signal?.position?.speed?.value == 10)
        #expect(signal?.name == "A")
    }

    @Test("A value may become a like in any letter case")
    func like() throws {
        var mapping = Mapping()
        mapping.values = ["hold": "Like"]
        let press = Signal(.reaction(emoji: "hold"), user: .anonymous)
        #expect(mapping.translate(.signal(press)).signal?.kind == .like)
        #expect(try mapping.read(.string("hold"), as: .reaction, user: nil).signal?.kind == .like)
    }

    @Test("Only 1 to 128 bytes are an event id", arguments: [(0, false), (1, true), (128, true), (129, false)])
    func eventID(length: Int, isKept: Bool) throws {
        var mapping = Mapping()
        (mapping.fields[.value], mapping.fields[.eventID]) = (FieldPath("e"), FieldPath("id"))
        let id = String(repeating: "x", count: length)
        let signal = try #require(mapping.read(.object(["e": "🎉", "id": id]), as: .reaction, user: nil).signal)
        #expect(signal.eventID == (isKept ? id : nil))
    }
}
