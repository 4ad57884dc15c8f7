import ConsoleFiles
import Net
import Text

/// The console's page, styles and scripts.
enum ConsoleFile {
    private static let types = [
        "html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml",
    ]

    static func response(named name: String, settings: AdminSettings) -> HTTPResponse? {
        let files = (0...).lazy.map { console_file($0)?.pointee }.prefix { $0 != nil }.compactMap { $0 }
        guard let file = files.first(where: { String(cString: $0.name) == name }),
            let type = types[name.cut(at: ".")?.after ?? ""]
        else { return nil }
        let body = Bytes(UnsafeBufferPointer(start: file.bytes, count: file.size))
        // Tile URLs often spread over several hosts, so their scheme is all that can be pinned.
        let images = settings.tiles?.cut(at: ":").map { " \($0.before):" } ?? ""
        return HTTPResponse(status: 200, contentType: type + "; charset=utf-8", body: body)
            .adding(
                "Content-Security-Policy",
                "default-src 'self'; img-src 'self' data:\(images); frame-ancestors 'none'; base-uri 'none'"
            )
            .adding("X-Content-Type-Options", "nosniff").adding("Cache-Control", "no-cache")
    }
}
