/// The figures of every round, as one Markdown table for each work.
struct Report {
    private struct Row {
        let work: String
        let subject: String
        let isRival: Bool
        var rounds: [[Figure]] = []

        func samples(_ column: Int) -> [Double] { rounds.map { $0[column].value }.sorted() }

        func median(_ column: Int) -> Double {
            let samples = samples(column)
            return (samples[(samples.count - 1) / 2] + samples[samples.count / 2]) / 2
        }

        var cells: [String] {
            rounds[0].indices.map { column in
                guard !median(column).isNaN else { return "" }
                let samples = samples(column).map(\.threeDigits)
                return "\(median(column).threeDigits) (\(samples[0]) to \(samples[samples.count - 1]))"
            }
        }
    }

    private var works: [String] = []
    private var rows: [Row] = []

    mutating func add(_ figures: [Figure], of trial: Trial, work: String) {
        if !works.contains(work) { works.append(work) }
        if let index = rows.firstIndex(where: { $0.work == work && $0.subject == trial.subject }) {
            rows[index].rounds.append(figures)
        } else {
            rows.append(Row(work: work, subject: trial.subject, isRival: trial.isRival, rounds: [figures]))
        }
    }

    var text: String {
        works.map { work in Self.section(rows.filter { $0.work == work }) }.joined(separator: "\n\n")
    }

    private static func section(_ rows: [Row]) -> String {
        let figures = rows[0].rounds[0]
        let header = [rows[0].work] + figures.map { "\($0.name), \($0.unit)" }
        let comparisons = rows.filter { !$0.isRival }.flatMap { ours in
            rows.filter(\.isRival).flatMap { rival in
                figures.indices.filter { $0 == 0 || figures[$0].isCompared }.map { column in
                    let ratio = ours.median(column) / rival.median(column)
                    let share = ratio < 0.1 ? "1/\((1 / ratio).threeDigits)" : "\(ratio.threeDigits) times"
                    return "\(ours.subject): \(figures[column].name) is \(share) that of \(rival.subject)."
                }
            }
        }
        let legend = "Median (least to most) of \(rows[0].rounds.count)."
        return (table([header] + rows.map { [$0.subject] + $0.cells }) + ["", legend] + comparisons)
            .joined(separator: "\n")
    }

    private static func table(_ cells: [[String]]) -> [String] {
        let widths = cells[0].indices.map { column in cells.map { $0[column].count }.max() ?? 0 }
        let rule = widths.map { String(repeating: "-", count: $0) }
        return ([cells[0], rule] + cells.dropFirst()).map { row in
            zip(row, widths).map { "| \($0)\(String(repeating: " ", count: $1 - $0.count)) " }.joined() + "|"
        }
    }
}
