package io.weir.cli.top;

import static io.weir.cli.common.TerminalText.MARGIN;
import static org.jline.utils.AttributedStyle.BOLD;
import static org.jline.utils.AttributedStyle.DEFAULT;

import io.weir.cli.common.TerminalText;
import io.weir.spi.Finding;
import java.util.ArrayList;
import java.util.List;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStringBuilder;
import org.jline.utils.AttributedStyle;

/** Every finding with what to try, and the short form that heads the other views. */
final class FindingsView {
  private static final int MIN_TEXT = 20;

  private FindingsView() {}

  static View of(Frame frame, int width) {
    var lines = new ArrayList<AttributedString>();
    for (Finding finding : frame.findings()) {
      lines.addAll(paragraph(finding.kind().title(), finding.evidence(), BOLD, width));
      lines.addAll(paragraph("", finding.advice(), DEFAULT, width));
    }
    for (String note : frame.blindSpots()) {
      lines.addAll(paragraph(TerminalText.NOTE, note, DEFAULT, width));
    }
    return new View(List.of(), lines.size(), lines::get, "No finding.");
  }

  /** Returns as many whole findings as fit, and then how many do not. */
  static List<AttributedString> summary(Frame frame, int width, int height) {
    var lines = new ArrayList<AttributedString>();
    List<Finding> findings = frame.findings();
    for (int i = 0; i < findings.size(); i++) {
      Finding finding = findings.get(i);
      List<AttributedString> more =
          paragraph(finding.kind().title(), finding.evidence(), BOLD, width);
      int spare = i == findings.size() - 1 ? 0 : 1;
      if (i > 0 && lines.size() + more.size() + spare > height) {
        String rest = "and " + (findings.size() - i) + " more; f shows all";
        lines.add(new AttributedString(TerminalText.titled("", rest), Screen.ALARM));
        break;
      }
      lines.addAll(more);
    }
    return lines;
  }

  private static List<AttributedString> paragraph(
      String title, String text, AttributedStyle style, int width) {
    var lines = new ArrayList<AttributedString>();
    for (String line : TerminalText.wrap(title, MARGIN, text, Math.max(MARGIN + MIN_TEXT, width))) {
      lines.add(
          new AttributedStringBuilder()
              .append(line.substring(0, MARGIN), Screen.ALARM)
              .append(
                  TerminalText.shorten(line.substring(MARGIN), Math.max(MIN_TEXT, width - MARGIN)),
                  style)
              .toAttributedString());
    }
    return lines;
  }
}
