import Crypto
import JSON
import Text

/// Whatever a provider publishes, none of its keys has signed a token that nobody signed.
@Sendable func readAsKeySet(_ bytes: Bytes) {
    guard let set = try? KeySet(parsing: bytes) else { return }
    for key in set.usableKeys.prefix(2) {
        for algorithm in key.algorithms + ["none", "HS256"] {
            let header: JSONObject = ["alg": algorithm]
            for size in [0, 1, 64, 96, 132, 256] {
                let text = header.encoded().base64URL + ".e30." + Bytes(repeating: 1, count: size).base64URL
                guard let token = try? WebToken(text) else { return expect(false, "\(text) was not read") }
                _ = set.match(for: token)
                expect(!key.hasSigned(token), "\(text) was believed")
            }
        }
    }
}

extension Seeds {
    static let keySets = [
        #"{"keys":[{"kty":"RSA","kid":"a","use":"sig","e":"AQAB","n":"\#(Bytes(repeating: 0xC5, count: 256).base64URL)"}]}"#,
        #"{"keys":[{"kty":"EC","crv":"P-256","alg":"ES256","key_ops":["verify"],"x":"xORvq5inRrylUb4ExF5Sw1AsFfMstoWM1cr_lJm2fnU","y":"Ov_XkIxYYazLMnfMgQz2Y0KL-THJSiVjbL8ZfsWnO7g"}]}"#,
        #"{"keys":[{"kty":"OKP","crv":"Ed25519","x":"AQ"},{"kty":"oct","k":"AQ"},{"kty":"EC","crv":"P-521","d":"AQ"}]}"#,
    ]
}
