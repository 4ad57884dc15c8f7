import CCurl
import Text

/// The parts of a URL as libcurl reads them, so that what we check is what it would connect to.
struct ParsedURL {
    /// In lower case, as the host is.
    let scheme: String
    /// An IPv6 address keeps its brackets.
    let host: String
    /// Nil unless the URL names one.
    let port: Int?
    let path: String
    let query: String?
    let hasLogin: Bool

    init?(_ text: String) {
        guard text.utf8.allSatisfy({ (0x21...0x7E).contains($0) }), let url = curl_url() else { return nil }
        defer { curl_url_cleanup(url) }
        func part(_ which: CURLUPart) -> String? {
            var value: UnsafeMutablePointer<CChar>?
            defer { curl_free(value) }
            guard curl_url_get(url, which, &value, 0) == CURLUE_OK, let value else { return nil }
            return String(cString: value)
        }
        let flags = UInt32(CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS)
        guard curl_url_set(url, CURLUPART_URL, text, flags) == CURLUE_OK,
            let scheme = part(CURLUPART_SCHEME), let host = part(CURLUPART_HOST), let path = part(CURLUPART_PATH)
        else { return nil }
        self.scheme = scheme.lowercased()
        self.host = host.lowercased()
        self.path = path
        port = part(CURLUPART_PORT).flatMap { Int($0) }
        query = part(CURLUPART_QUERY)
        hasLogin = part(CURLUPART_USER) != nil || part(CURLUPART_PASSWORD) != nil
    }
}
