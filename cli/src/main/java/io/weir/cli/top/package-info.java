/**
 * {@code weir top} and {@code weir doctor}. An endpoint's answer is parsed into a reading, its
 * successive readings make a source, and all sources with their findings make a frame. A frame is
 * laid out as a screen, a plain table or sentences.
 */
@NullMarked
package io.weir.cli.top;

import org.jspecify.annotations.NullMarked;
