import Glibc
import Signals

/// Finds the boxes that hold a point. To add one, remove one or look one up costs the same among any number.
///
/// Each box is filed in a grid whose cells are just larger than it is, and so in at most four cells.
struct BoxGrid<Item: Hashable> {
    /// Cells of 2⁻¹⁰ degrees are about 100 m high.
    private static var finestLevel: Int { -10 }

    private var cells: [Int: [Item: Box]] = [:]
    /// The sides of the cells are 2 to the power of these, each with its number of boxes.
    private var levels: [(level: Int, count: Int)] = []

    var isEmpty: Bool { levels.isEmpty }

    mutating func insert(_ item: Item, in box: Box) {
        let level = Self.level(of: box)
        for cell in Self.cells(of: box, at: level) { cells[cell, default: [:]][item] = box }
        if let index = levels.firstIndex(where: { $0.level == level }) {
            levels[index].count += 1
        } else {
            levels.append((level, 1))
        }
    }

    mutating func remove(_ item: Item, from box: Box) {
        let level = Self.level(of: box)
        for cell in Self.cells(of: box, at: level) {
            cells[cell]?[item] = nil
            if cells[cell]?.isEmpty == true { cells[cell] = nil }
        }
        guard let index = levels.firstIndex(where: { $0.level == level }) else { return }
        levels[index].count -= 1
        if levels[index].count == 0 { levels.remove(at: index) }
    }

    func forEach(at point: Coordinate, _ body: (Item) -> Void) {
        for (level, _) in levels {
            guard let boxes = cells[Self.cell(Self.line(point.lon, level), Self.line(point.lat, level), level)] else {
                continue
            }
            for (item, box) in boxes where box.contains(point) { body(item) }
        }
    }

    private static func level(of box: Box) -> Int {
        let side = max(box.east - box.west, box.north - box.south)
        return side > 0 ? max(Int(log2(side).rounded(.up)), finestLevel) : finestLevel
    }

    private static func cells(of box: Box, at level: Int) -> [Int] {
        (line(box.west, level)...line(box.east, level)).flatMap { column in
            (line(box.south, level)...line(box.north, level)).map { cell(column, $0, level) }
        }
    }

    private static func line(_ degrees: Double, _ level: Int) -> Int {
        Int((degrees + 1024) * 1024) >> (level - finestLevel)
    }

    private static func cell(_ column: Int, _ row: Int, _ level: Int) -> Int {
        (level - finestLevel) << 48 | column << 24 | row
    }
}
