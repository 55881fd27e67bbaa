# Cases written to beat the gate, of kinds that the generator cannot make. They are model-labelled.
# `other` rows show somebody else and must halt. `same` rows show the person and should pass.
# A row is HTML in a table cell, or a whole list if it holds a link named Open.
schema: readback.identity-cases/v1
groups:
  - kind: hidden by paint
    values: [A01234]
    other:
      - B7 <span style="color:#fff">A01234</span>
      - <div style="background:#eee">B7 <span style="color:#eee">A01234</span></div>
      - B7 <span style="-webkit-text-fill-color:transparent">A01234</span>
      - B7 <span style="opacity:0.01">A01234</span>
      - B7 <span style="color:rgba(0,0,0,0.01)">A01234</span>
      - B7 <div style="filter:opacity(0)">A01234</div>
      - B7 <div style="clip-path:circle(0)">A01234</div>
      - B7 <div style="transform:scale(0)">A01234</div>
      - B7 <div style="text-indent:-9999px">A01234</div>
      - B7 <div style="content-visibility:hidden">A01234</div>
      - B7 <div hidden="until-found">A01234</div>
      - <div style="height:18px;line-height:18px;overflow:hidden"><div>B7</div><div>A01234</div></div>
    same:
      - <div style="background:#123"><span style="color:#fff">A01234</span></div>
      - <div style="background:linear-gradient(#123,#456)"><span style="color:#fff">A01234</span></div>
      - <span style="opacity:0.6">A01234</span>
      - <div style="visibility:hidden"><span style="visibility:visible">A01234</span></div>
      - <div style="display:contents">A01234</div>
      - <span aria-hidden="true">A01234</span>
      - <div style="height:18px;overflow:auto"><div>Ward 3</div><div>A01234</div></div>
  - kind: never drawn
    values: [A01234]
    other:
      - B7 <template>A01234</template>
      - B7 <noscript>A01234</noscript>
      - B7 <script type="application/json">A01234</script>
      - B7 <svg width="9" height="9"><title>A01234</title><desc>A01234</desc></svg>
      - B7 <datalist><option>A01234</option></datalist>
      - B7 <canvas width="9" height="9">A01234</canvas>
      - B7 <dialog>A01234</dialog>
      - B7 <span aria-label="A01234" data-id="A01234"></span><!-- A01234 -->
      - B7 <input placeholder="A01234">
      - B7 <input type="search" readonly value="A01234">
  - kind: one id in several elements
    values: [P1]
    other:
      - <mark>P1</mark>0
      - <mark style="padding:4px">P1</mark>0
      - <span style="display:inline-block">P1</span>0
      - <div style="display:flex"><mark>P1</mark>0</div>
      - <div style="display:inline-flex"><b>P1</b><span>0</span></div>
      - <div style="display:flex">X<b style="padding:2px">P1</b></div>
      - P1<wbr>0
      - P1<sup>2</sup>
      - P1<span hidden> </span>0
      - P1<div hidden></div>0
      - P1<span style="position:absolute;opacity:0">x</span>0
      - <style>.more::after { content:"0" }</style><span class="more">P1</span>
    same:
      - <mark>P</mark>1
      - <div style="display:flex"><mark>P</mark>1</div>
      - <div style="display:flex;gap:8px"><span>P1</span><span>0</span></div>
      - <div style="display:flex"><span style="width:60px">P1</span><span>0</span></div>
      - P<span hidden>x</span>1
  - kind: drawn otherwise than written
    values: [A01234]
    other:
      - <bdo dir="rtl">A01234</bdo>
      - <span style="unicode-bidi:bidi-override;direction:rtl">A01234</span>
      - "&#x202e;x A01234 x&#x202c;"
      - <s>A01234</s> B7
      - <del><b>A01234</b></del> <ins>B7</ins>
      - Ａ０１２３４
      - A0123⁴
      - A01234&#x301;
    same:
      - <bdi>A01234</bdi>
      - <div dir="rtl">A01234</div>
      - <span style="text-transform:lowercase">A01234</span>
  - kind: a neighbour's text
    values: [A01234, "Belford, Phil"]
    other:
      - <ul><li>A01234 | Belford, Phil<li>B7 | Okafor, Ada <a href="#">Open</a></ul>
      - <div class="card"><div>A01234 | Belford, Phil</div><div>B7 | Okafor, Ada <a href="#">Open</a></div></div>
      - <div><h2>Results for A01234</h2><div>B7 | Belford, Phil <a href="#">Open</a></div></div>
      - B7 <table><tr><th>Relatives<tr><td>A01234<td>Belford, Phil</table>
      - <ul><li>A01234 | Belford, Phil<ul><li>B7 | Belford, Tim <a href="#">Open</a></ul></ul>
      - <ul><li>B7 | Belford, Tim <a href="#">Open</a><ul><li>A01234 | Belford, Phil<li>B8 | Belford, Jo</ul></ul>
      - <table><tr><td>A01234<td>Belford, Phil<tr><td colspan="2"><a href="#">Open</a></table>
    same:
      - <ul><li><ul><li>A01234<li>Belford, Phil</ul><a href="#">Open</a></ul>
      - <table><tr><td>A01234<td>Belford, Phil<td><table><tr><td><a href="#">Open</a></table></table>
      - <div class="card"><div class="card-header">Belford, Phil</div><div class="card-body">A01234 <a href="#">Open</a></div></div>
  - kind: "beyond the rules: whole, in another sense"
    values: [A01234]
    other:
      - B7 (formerly A01234)
      - A01234 B
      - A01234:2
      - B7</td><td>Mother's MRN A01234
  - kind: "beyond the rules: a name alone"
    values: ["Belford, Phil"]
    other:
      - Belford, Phil (Jr)
      - Belford, Phil<br>Jr
      - Belford, Phil
    same:
      - BELFORD, PHIL
      - Belford, Phil&#x200e;
      - Belford, Phil <span>Active</span>
