package io.weir.cli.doctor;

import io.weir.cli.common.TerminalText;
import java.util.ArrayList;
import java.util.List;

/** What {@code doctor} has to say. Each line is whole, so that it can be pasted or searched for. */
interface Report {
  /** Returns the lines that tell what is wrong, or none for an all-clear. */
  List<String> findings();

  /** Returns the findings for programs. */
  String json();

  /** Returns sentences on what the findings do not cover. */
  List<String> notes();

  /** Returns a last sentence. That of an all-clear says how much it rests on. */
  String summary();

  default List<String> lines() {
    var lines = new ArrayList<>(findings());
    notes().forEach(note -> lines.add(TerminalText.titled(TerminalText.NOTE, note)));
    lines.add(summary());
    return lines;
  }
}
