import Config
import Net

extension ValueType<AllowedOrigins> {
    package static var origins: Self {
        let origin = ValueType<String>.scalar(.text, "an origin such as https://example.com, with no path or wildcard")
        {
            AllowedOrigins.origin(from: $0)
        }
        return ValueType<[String]>.list(of: origin).map(AllowedOrigins.only)
    }
}
