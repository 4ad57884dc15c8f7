import Formats
import JSON
import Signals
import Testing
import Text

@Test(
    "A location is judged by its date first, and then by all that it says",
    arguments: [
        (#"{"lat":1,"lon":2,"time":1798189199}"#, Novelty.older), (#"{"lat":5,"lon":2,"time":1798189199}"#, .older),
        (#"{"lat":1,"lon":2,"time":1798189200}"#, .repeated), (#"{"lat":1,"lon":2}"#, .repeated),
        (#"{"lat":1,"lon":2,"time":1798189201}"#, .renewed), (#"{"lat":5,"lon":2}"#, .changed),
        (#"{"lat":1,"lon":2,"speed":3}"#, .changed), (#"{"lat":1,"lon":2,"battery":3}"#, .changed), ("", .changed),
    ])
func novelty(payload: String, expected: Novelty) throws {
    func read(_ text: String) throws -> Signal {
        try SignalPayload.read(Bytes(text), as: .location, user: .anonymous, limits: AppLimits())
    }
    #expect(try read(payload).novelty(after: read(#"{"lat":1,"lon":2,"time":1798189200}"#)) == expected)
}
