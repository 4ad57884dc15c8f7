/// Says where there is surely no box, with a few sums and no allocation. Most positions are near no zone.
struct Grid {
    let bounds: Box
    private let side: Int
    private var isTouched: [Bool]

    init(_ boxes: [Box]) {
        bounds = boxes.reduce(.empty) { $0.union($1) }
        side = min(8 * Int(Double(boxes.count).squareRoot()) + 8, 512)
        isTouched = Array(repeating: false, count: side * side)
        for box in boxes {
            let columns = column(of: box.west)..<column(of: box.east) + 1
            for row in row(of: box.south)...row(of: box.north) {
                let cells = row * side + columns.lowerBound..<row * side + columns.upperBound
                isTouched.replaceSubrange(cells, with: repeatElement(true, count: cells.count))
            }
        }
    }

    func mayHaveBox(at point: Coordinate) -> Bool {
        bounds.contains(point) && isTouched[row(of: point.lat) * side + column(of: point.lon)]
    }

    private func column(of lon: Double) -> Int { cell(at: lon - bounds.west, of: bounds.east - bounds.west) }

    private func row(of lat: Double) -> Int { cell(at: lat - bounds.south, of: bounds.north - bounds.south) }

    private func cell(at offset: Double, of length: Double) -> Int {
        length > 0 ? min(Int(offset / length * Double(side)), side - 1) : 0
    }
}
