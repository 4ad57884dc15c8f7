import Crypto
import JSON
import Testing
import Text
import Time

@Suite struct CryptoTests {
    let secret = Secret("s3cret")
    let now = Timestamp(milliseconds: 1_000_000)

    @Test("Base64 round-trips every length, in both alphabets")
    func base64() {
        for length in 0..<20 {
            let bytes = (0..<length).map { UInt8(255 - $0) }
            #expect(Bytes(base64: bytes.base64) == bytes)
            #expect(Bytes(base64: bytes.base64URL) == bytes)
        }
        #expect(Bytes(base64: "a b") == nil)
    }

    @Test("A token is refused with its cause")
    func tokens() throws {
        func problem(_ token: String) -> WebToken.Problem? {
            do { _ = try WebToken.verify(token, with: secret, at: now) } catch { return error }
            return nil
        }
        #expect(problem(WebToken.sign(["exp": 1001], with: secret)) == nil)
        #expect(problem(WebToken.sign(["exp": 1000], with: secret)) == .expired)
        #expect(problem(WebToken.sign(["exp": 2000, "nbf": 1500], with: secret)) == .notYetValid)
        #expect(problem(WebToken.sign(["exp": 2000, "nbf": 1059], with: secret)) == nil)
        #expect(problem(WebToken.sign(["exp": 2000, "nbf": "soon"], with: secret)) == .unreadableStart)
        #expect(problem(WebToken.sign([:], with: secret)) == .noExpiry)
        #expect(problem(WebToken.sign(["exp": 2000], with: Secret("other"))) == .wrongSignature)
        #expect(
            problem(Bytes(#"{"alg":"none"}"#).base64URL + "." + Bytes(#"{"exp":2000}"#).base64URL + ".")
                == .wrongAlgorithm)
        #expect(problem("a.b") == .malformed)
    }

    @Test("A secret does not print")
    func printing() { #expect(!"\(secret) \([secret]) \(Optional(secret) as Any)".contains("s3cret")) }
}
