import Crypto
import JSON
import Signals
import Testing
import Text

@testable import Doors

@Suite struct ProviderTests {
    /// The key and the token were made with PyJWT.
    static let point =
        #""kty":"EC","crv":"P-256","x":"xORvq5inRrylUb4ExF5Sw1AsFfMstoWM1cr_lJm2fnU","y":"Ov_XkIxYYazLMnfMgQz2Y0KL-THJSiVjbL8ZfsWnO7g""#
    static let signed =
        "eyJhbGciOiJFUzI1NiJ9.eyJhIjoxfQ.VV"
        + "Eewjx0BOaQkeaAs52AdkjYr-C6kx6eIyWCyvgZtMbst2fqyrsUp0UpG7P4gT7nKle5LGQNS31JQckZdbRGDQ"

    private static func rsa(bytes: Int, exponent: String = "AQAB") -> String {
        #""kty":"RSA","e":"\#(exponent)","n":"\#(Bytes(repeating: 0xC5, count: bytes).base64URL)""#
    }

    private func key(_ fields: String) throws -> PublicKey {
        try PublicKey(#require(JSONValue(parsing: "{\(fields)}").object))
    }

    private func waiting(_ text: String, from address: UInt8) -> WaitingToken {
        WaitingToken(
            text: text, address: ClientAddress(octets: [10, 0, 0, address]), arrival: 0, isWanted: { true },
            answer: { _ in })
    }

    @Test("A key verifies its own token, and none with a character changed")
    func signature() throws {
        let key = try key(Self.point)
        #expect(key.hasSigned(try WebToken(Self.signed)))
        // The last character has bits that belong to no byte.
        for index in Bytes(Self.signed).indices.dropLast() {
            var changed = Bytes(Self.signed)
            changed[index] = changed[index] == UInt8(ascii: "A") ? UInt8(ascii: "B") : UInt8(ascii: "A")
            guard let token = try? WebToken(String(decoding: changed, as: UTF8.self)) else { continue }
            #expect(!key.hasSigned(token))
        }
    }

    static let unusableKeys: [(String, String)] = [
        (rsa(bytes: 128), "has 1024 bits"),
        (rsa(bytes: 2048), "has 16384 bits"),
        (rsa(bytes: 256, exponent: "AAAB"), "unsafe exponent"),
        (rsa(bytes: 0), "no readable n"),
        (#"\#(rsa(bytes: 256)),"alg":"HS256""#, "has an alg"),
        (#"\#(point),"alg":"ES384""#, "has an alg"),
        (#"\#(point),"use":"enc""#, "use other than sig"),
        (#"\#(point),"key_ops":["sign"]"#, "without verify"),
        (#"\#(point),"d":"AQ""#, "private part"),
        (#"\#(point),"y":"AQ""#, "not a valid key"),
        (#"\#(point),"crv":"secp256k1""#, "on a curve other"),
        (#""kty":"oct","k":"AQ""#, "neither"),
    ]

    @Test("A key that is unsafe, or not meant for signatures, says why", arguments: unusableKeys)
    func unusableKey(fields: String, reason: String) {
        let problem = #expect(throws: PublicKey.Problem.self) { try key(fields) }
        #expect(problem?.description.contains(reason) == true)
    }

    @Test(
        "What is no set of keys is refused",
        arguments: ["", "<html>", "[]", "{}", #"{"keys":[]}"#, #"{"keys":[1,{}]}"#])
    func rubbish(text: String) {
        #expect(throws: KeySet.Problem.self) { try KeySet(parsing: Bytes(text)) }
    }

    @Test("Unknown keys cause one fetch in 30 s, whatever routine fetches there are")
    func demands() {
        var plan = KeyFetchPlan()
        #expect((540...600).contains(plan.fetchSucceeded()))
        let admitted = (0..<100).filter { second in
            _ = plan.fetchSucceeded()
            return plan.admitsDemand(at: Double(second))
        }
        #expect(admitted == [0, 30, 60, 90])
        #expect(plan.fetchFailed() == 60)
    }

    @Test("Until a set has arrived, the provider is asked sooner, and that costs no later demand")
    func firstSet() {
        var plan = KeyFetchPlan()
        #expect(plan.fetchFailed() <= 1)
        #expect([0, 0.5, 1].map { plan.admitsDemand(at: $0) } == [true, false, true])
        _ = plan.fetchSucceeded()
        #expect([1.1, 3].map { plan.admitsDemand(at: $0) } == [true, false])
    }

    @Test("Addresses that flood fill only part of the backlog, and delay a newcomer by a token each")
    func flood() {
        var backlog = TokenBacklog(bytes: 1 << 20)
        for _ in 0..<2 {
            for count in 0..<10_000 { _ = backlog.add(waiting("forged", from: UInt8(count % 3))) }
            #expect((1500...1520).contains(backlog.count))
            let hasRoom = backlog.add(waiting("real", from: 9))
            #expect(hasRoom)
            let order = Array(AnyIterator { backlog.takeNext()?.text })
            #expect(order.firstIndex(of: "real") == 3)
            #expect(backlog.count == 0)
        }
    }

    @Test("A token that awaits keys has no turn until they come")
    func awaitingKeys() {
        var backlog = TokenBacklog(bytes: 1 << 20)
        _ = backlog.addAwaitingKeys(waiting("early", from: 1))
        #expect(backlog.takeNext()?.text == nil)
        backlog.resumeAll()
        #expect(backlog.takeNext()?.text == "early")
    }

    @Test("The cache keeps a token that is in use, forgets the rest, and vouches for no other key")
    func cache() throws {
        let signer = try key(Self.point)
        let other = try key(Self.rsa(bytes: 256))
        let tokens = try (0..<30).map { try WebToken("e30.e30.\($0)") }
        var cache = SignatureCache(capacity: 10)
        for token in tokens {
            cache.remember(token, signedBy: signer)
            _ = cache.recalls(tokens[0], signedBy: signer)
        }
        #expect([0, 1, 29].map { cache.recalls(tokens[$0], signedBy: signer) } == [true, false, true])
        #expect([signer, other].map { cache.recalls(tokens[0], signedBy: $0) } == [true, false])
    }
}
