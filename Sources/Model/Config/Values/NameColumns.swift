import Text

/// Where the ids and the names are in a names file.
struct NameColumns {
    /// A header may follow a title of a few rows.
    private static let mostRowsToHeader = 10
    private static let idWords: Set = ["id", "uid", "imei", "eui", "deveui", "mac", "serial", "deviceid", "uniqueid"]
    private static let counterWords: Set = ["", "nr", "no", "row", "index"]
    private static let remedy = "Name the columns, as in 'names: { file: vans.csv, id: IMEI, name: Driver }'."

    private(set) var id = 0
    private(set) var name = 1
    /// The index of the first row that is no title and no header.
    private(set) var firstRow = 0

    init(in rows: [[String]], id chosenID: String?, name chosenName: String?) throws(Complaint) {
        let headings = [chosenID, chosenName].compactMap { $0 }.filter { Int($0) == nil }
        let top = Array(rows.prefix(Self.mostRowsToHeader))
        let headerRow =
            headings.isEmpty
            ? Self.header(in: top) : top.firstIndex { row in headings.allSatisfy { Self.column($0, in: row) != nil } }
        guard headerRow != nil || headings.isEmpty else {
            throw Complaint(
                "which has no header with " + headings.map { "'\($0.excerpt)'" }.joined(separator: " and "),
                "Give each column's heading, or its number from 1.")
        }
        let header = headerRow.map { rows[$0] } ?? []
        firstRow = headerRow.map { $0 + 1 } ?? 0
        let givenID = try Self.chosen(chosenID, in: header)
        let givenName = try Self.chosen(chosenName, in: header)
        if headerRow == nil {
            guard chosenName != nil || !Self.hasUnknownHeader(rows) else {
                throw Complaint("whose header does not say which column has the names", Self.remedy)
            }
            name = givenName ?? (givenID == 1 ? 0 : 1)
            id = givenID ?? (name == 0 ? 1 : 0)
        } else {
            name = if let givenName { givenName } else { try Self.nameColumn(in: header, besides: givenID) }
            id = if let givenID { givenID } else { try Self.idColumn(in: header, besides: name) }
        }
    }

    private static func chosen(_ choice: String?, in header: [String]) throws(Complaint) -> Int? {
        guard let choice else { return nil }
        guard let number = Int(choice) else { return column(choice, in: header) }
        guard number > 0 else { throw Complaint("which has no column \(number)", "Count the columns from 1.") }
        return number - 1
    }

    private static func column(_ heading: String, in row: [String]) -> Int? {
        row.firstIndex { $0.lowercased() == heading.trimmed.lowercased() }
    }

    private static func header(in rows: [[String]]) -> Int? {
        let wide = rows.indices.filter { rows[$0].count { !$0.isEmpty } > 1 }
        if let both = wide.first(where: { rows[$0].contains(where: isOfNames) && rows[$0].contains(where: isOfIDs) }) {
            return both
        }
        return wide.first { index in
            let hasDigits = rows[index].contains(where: hasDigit)
            if column("name", in: rows[index]) != nil { return index == wide.first || !hasDigits }
            return index == wide.first && !hasDigits && rows[index].contains(where: isOfNames)
        }
    }

    /// Over two columns it does no harm, since it only names a device that does not exist.
    private static func hasUnknownHeader(_ rows: [[String]]) -> Bool {
        guard let first = rows.first(where: { $0.count { !$0.isEmpty } > 2 }) else { return false }
        return !first.contains(where: hasDigit)
            && (first.contains(where: isOfIDs) || rows.last?.prefix(2).contains(where: hasDigit) == true)
    }

    private static func nameColumn(in header: [String], besides id: Int?) throws(Complaint) -> Int {
        let others = header.indices.filter { $0 != id && !header[$0].isEmpty }
        let likely = others.count == 1 ? others : others.filter { isOfNames(header[$0]) }
        guard let name = column("name", in: header) ?? (likely.count == 1 ? likely[0] : nil) else {
            throw Complaint("whose header does not say which column has the names", remedy)
        }
        return name
    }

    private static func idColumn(in header: [String], besides name: Int) throws(Complaint) -> Int {
        if let id = column("id", in: header) { return id }
        let others = header.indices.filter { $0 != name }
        let likely = others.filter { isOfIDs(header[$0]) }
        if likely.count == 1 { return likely[0] }
        let headed = others.filter { !header[$0].isEmpty }
        if headed.count == 1 { return headed[0] }
        guard likely.isEmpty, let first = others.first, !counterWords.contains(words(header[first]).joined()) else {
            throw Complaint("whose header does not say which column has the ids", remedy)
        }
        return first
    }

    private static func isOfNames(_ heading: String) -> Bool { words(heading).last?.ends(with: "name") == true }

    private static func isOfIDs(_ heading: String) -> Bool {
        !hasDigit(heading) && !isOfNames(heading)
            && (words(heading).contains(where: idWords.contains) || heading.ends(with: "Id")
                || heading.ends(with: "ID"))
    }

    private static func hasDigit(_ cell: String) -> Bool { cell.utf8.contains(where: \.isDigit) }

    private static func words(_ heading: String) -> [String] {
        heading.lowercased().split { !$0.isLetter }.map(String.init)
    }
}
