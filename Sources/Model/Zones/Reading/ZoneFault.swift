/// What is wrong with a file of zones or with one of its shapes, and what to do about it.
struct ZoneFault: Error, Equatable {
    let cause: String
    let remedy: String

    init(_ cause: String, _ remedy: String) {
        self.cause = cause
        self.remedy = remedy
    }

    static let exportAdvice = "Export it as GeoJSON with the CRS EPSG:4326 (WGS 84)."
}
