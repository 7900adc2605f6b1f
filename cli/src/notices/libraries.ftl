Notices of other people's work in this distribution

Nothing here is a licence of Weir itself. The libraries are unchanged, and each jar keeps the
licence and notice files that it came with. META-INF/AL2.0, beside this file, is the text of the
Apache License 2.0. Where there is a Java runtime, its notices are in runtime/legal/.

Libraries in lib/, plugins/ and spark/

<#list dependencyMap as entry>
<#assign library = entry.getKey()>
<#if library.groupId != "io.weir">
${library.groupId}:${library.artifactId}:${library.version}
    ${entry.getValue()?join(" or ")}
    ${library.url!"(no address)"}
</#if>
</#list>

Work inside other files

ANTLR's runtime, in tomlj
    BSD-3-Clause
OkHttp's copy of the Public Suffix List
    Mozilla Public License 2.0, https://publicsuffix.org/list/
Protocol Buffers, in prometheus-metrics-exposition-formats
    BSD-3-Clause
libffi, in JNA
    MIT, https://github.com/libffi/libffi/blob/master/LICENSE
The C library of the machine that built it, in lib/weir-run
    For glibc, LGPL 2.1 or later, https://www.gnu.org/software/libc/

BSD-3-Clause

ANTLR: Copyright (c) The ANTLR Project. All rights reserved.
JLine: Copyright (c) the original author or authors. All rights reserved.
Protocol Buffers: Copyright 2008 Google Inc. All rights reserved.

Redistribution and use in source and binary forms, with or without modification, are permitted
provided that the following conditions are met:

1. Redistributions of source code must retain the above copyright notice, this list of conditions
   and the following disclaimer.
2. Redistributions in binary form must reproduce the above copyright notice, this list of
   conditions and the following disclaimer in the documentation and/or other materials provided
   with the distribution.
3. Neither the name of the copyright holder nor the names of its contributors may be used to
   endorse or promote products derived from this software without specific prior written
   permission.

THIS SOFTWARE IS PROVIDED BY THE COPYRIGHT HOLDERS AND CONTRIBUTORS "AS IS" AND ANY EXPRESS OR
IMPLIED WARRANTIES, INCLUDING, BUT NOT LIMITED TO, THE IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS FOR A PARTICULAR PURPOSE ARE DISCLAIMED. IN NO EVENT SHALL THE COPYRIGHT HOLDER OR
CONTRIBUTORS BE LIABLE FOR ANY DIRECT, INDIRECT, INCIDENTAL, SPECIAL, EXEMPLARY, OR CONSEQUENTIAL
DAMAGES (INCLUDING, BUT NOT LIMITED TO, PROCUREMENT OF SUBSTITUTE GOODS OR SERVICES; LOSS OF USE,
DATA, OR PROFITS; OR BUSINESS INTERRUPTION) HOWEVER CAUSED AND ON ANY THEORY OF LIABILITY, WHETHER
IN CONTRACT, STRICT LIABILITY, OR TORT (INCLUDING NEGLIGENCE OR OTHERWISE) ARISING IN ANY WAY OUT
OF THE USE OF THIS SOFTWARE, EVEN IF ADVISED OF THE POSSIBILITY OF SUCH DAMAGE.
