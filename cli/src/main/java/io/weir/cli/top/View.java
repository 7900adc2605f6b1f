package io.weir.cli.top;

import java.util.List;
import org.jline.utils.AttributedString;

/** The part of the screen that scrolls. Only the lines that are shown get laid out. */
interface View {
  /** Returns the lines that stay above the others. */
  List<AttributedString> titles();

  int size();

  AttributedString line(int index);

  /** Returns what to show in place of no lines. */
  String whyEmpty();
}
